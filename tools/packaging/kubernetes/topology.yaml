# The host of every node; see hcafs-topology(5).
version: 1
base: default
