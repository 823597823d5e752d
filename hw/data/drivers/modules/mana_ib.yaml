# The kernel module mana_ib.
kibibytes: 60
needs: [mana, ib_uverbs, ib_core]
