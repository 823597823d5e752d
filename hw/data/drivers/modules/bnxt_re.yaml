# The kernel module bnxt_re.
kibibytes: 220
needs: [bnxt_en, ib_uverbs, ib_core]
