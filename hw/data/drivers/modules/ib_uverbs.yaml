# The kernel module ib_uverbs.
kibibytes: 190
needs: [ib_core]
