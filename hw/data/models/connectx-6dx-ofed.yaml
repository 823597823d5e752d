# Mellanox ConnectX-6 Dx under MLNX_OFED (mlx5), 100 Gb/s RoCE
base: mlx5-ofed
fw_ver: 22.39.1002
hca_type: MT4125
board_id: MT_0000000359
node_desc: MT4125 ConnectX6Dx   Mellanox Technologies
pci: {device: 0x101d, subsystem_device: 0x0016, generation: 4}
infiniband: null
ethernet: {rate: 4X EDR}
link_layer: ethernet
variants:
  vf: {hca_type: MT4126}
