# The kernel module iw_cm.
kibibytes: 60
needs: [ib_core]
