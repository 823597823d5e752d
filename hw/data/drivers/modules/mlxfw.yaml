# The kernel module mlxfw.
kibibytes: 36
