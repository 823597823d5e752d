# NVIDIA BlueField-3 (mlx5) as its host sees it, 200 Gb/s RoCE
base: mlx5
oui: 0xa088c2
fw_ver: 32.38.3056
hca_type: MT41692
board_id: MT_0000000884
node_desc: MT41692 BlueField3   Mellanox Technologies
pci: {device: 0xa2dc, subsystem_device: 0x0009, revision: 1, generation: 5}
infiniband: {rate: 2X NDR, cap_mask: 0xa751e848}
ethernet: {rate: 2X NDR}
link_layer: ethernet
variants:
  vf: {hca_type: MT4126}
