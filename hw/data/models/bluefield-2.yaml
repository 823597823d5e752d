# NVIDIA BlueField-2 (mlx5) as its host sees it, 100 Gb/s RoCE
base: mlx5
oui: 0x08c0eb
fw_ver: 24.39.1002
hca_type: MT41686
board_id: MT_0000000561
node_desc: MT41686 BlueField2   Mellanox Technologies
pci: {device: 0xa2d6, subsystem_device: 0x0082, revision: 1, generation: 4}
infiniband: {rate: 4X EDR}
ethernet: {rate: 4X EDR}
link_layer: ethernet
variants:
  vf: {hca_type: MT4126}
