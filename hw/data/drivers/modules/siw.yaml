# The kernel module siw.
kibibytes: 220
needs: [ib_core]
