# The kernel module irdma.
kibibytes: 420
needs: [ice, i40e, ib_uverbs, ib_core]
