# The kernel module mlx4_en.
kibibytes: 160
needs: [mlx4_core]
