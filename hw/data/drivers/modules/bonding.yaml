# The kernel module bonding.
kibibytes: 250
parameters: {max_bonds: 1, miimon: 0}
