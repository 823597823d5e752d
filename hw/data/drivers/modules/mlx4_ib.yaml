# The kernel module mlx4_ib.
kibibytes: 250
needs: [mlx4_core, ib_uverbs, ib_core]
