# The kernel module ib_umad.
kibibytes: 40
needs: [ib_core]
