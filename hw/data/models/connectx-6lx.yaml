# NVIDIA ConnectX-6 Lx (mlx5), 25 Gb/s RoCE
base: mlx5
oui: 0xe8ebd3
fw_ver: 26.39.1002
hca_type: MT4127
board_id: MT_0000000531
node_desc: MT4127 ConnectX6LX   Mellanox Technologies
pci: {device: 0x101f, subsystem_device: 0x0001, generation: 4, width: 8, total_vfs: 8}
infiniband: null
ethernet: {rate: 1X EDR}
link_layer: ethernet
variants:
  vf: {hca_type: MT4126}
