# NVIDIA ConnectX-7 under MLNX_OFED (mlx5), NDR InfiniBand
base: mlx5-ofed
oui: 0xa088c2
fw_ver: 28.41.1000
hca_type: MT4129
board_id: MT_0000000838
node_desc: MT4129 ConnectX7   Mellanox Technologies
pci: {device: 0x1021, subsystem_device: 0x0041, generation: 5}
infiniband: {rate: 4X NDR, cap_mask: 0xa751e848}
ethernet: {rate: 4X NDR}
variants:
  vf: {hca_type: MT4126}
