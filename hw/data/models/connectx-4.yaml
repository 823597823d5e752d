# Mellanox ConnectX-4 (mlx5), EDR InfiniBand
base: mlx5
oui: 0x248a07
fw_ver: 12.28.2006
hca_type: MT4115
board_id: MT_2180110032
node_desc: MT4115 ConnectX4   Mellanox Technologies
pci: {device: 0x1013, subsystem_device: 0x0033}
infiniband: {rate: 4X EDR}
ethernet: {rate: 4X EDR}
variants:
  vf: {hca_type: MT4116, pci: {device: 0x1014}}
