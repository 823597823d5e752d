# Mellanox ConnectX-5 (mlx5), EDR InfiniBand
base: mlx5
fw_ver: 16.35.3006
hca_type: MT4119
board_id: MT_0000000008
node_desc: MT4119 ConnectX5   Mellanox Technologies
pci: {device: 0x1017, subsystem_device: 0x0007,
      vpd: {name: "ConnectX-5 VPI adapter card, EDR IB and 100GbE, QSFP28", PN: MCX556A-ECAT}}
infiniband: {rate: 4X EDR}
ethernet: {rate: 4X EDR}
variants:
  vf: {hca_type: MT4120, pci: {device: 0x1018}}
