# The kernel module ib_cm.
kibibytes: 150
needs: [ib_core]
