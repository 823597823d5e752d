# Mellanox ConnectX-6 (mlx5), HDR InfiniBand
base: mlx5
fw_ver: 20.35.1012
hca_type: MT4123
board_id: MT_0000000223
node_desc: MT4123 ConnectX6   Mellanox Technologies
pci: {device: 0x101b, subsystem_device: 0x0007, generation: 4,
      vpd: {name: "ConnectX-6 VPI adapter card, HDR IB and 200GbE, QSFP56", PN: MCX653105A-HDAT}}
infiniband: {rate: 4X HDR}
ethernet: {rate: 4X HDR}
variants:
  vf: {hca_type: MT4124, pci: {device: 0x101c}}
