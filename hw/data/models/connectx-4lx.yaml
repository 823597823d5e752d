# Mellanox ConnectX-4 Lx (mlx5), 25 Gb/s RoCE
base: mlx5
oui: 0x98039b
fw_ver: 14.32.1010
hca_type: MT4117
board_id: MT_2420110034
node_desc: MT4117 ConnectX4LX   Mellanox Technologies
pci: {device: 0x1015, subsystem_device: 0x0003, width: 8, total_vfs: 8}
infiniband: null
ethernet: {rate: 1X EDR}
link_layer: ethernet
variants:
  vf: {hca_type: MT4118, pci: {device: 0x1016}}
