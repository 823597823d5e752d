# The kernel module rdmavt.
kibibytes: 140
needs: [ib_uverbs, ib_core]
