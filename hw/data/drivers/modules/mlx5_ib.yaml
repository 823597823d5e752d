# The kernel module mlx5_ib.
kibibytes: 480
needs: [mlx5_core, ib_uverbs, ib_core]
