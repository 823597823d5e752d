# NVIDIA ConnectX-8 (mlx5), XDR InfiniBand
base: mlx5
oui: 0xa088c2
fw_ver: 40.46.5500
hca_type: MT4131
board_id: MT_0000001167
node_desc: MT4131 ConnectX8   Mellanox Technologies
pci: {device: 0x1023, subsystem_device: 0x0051, generation: 6,
      vpd: {name: "ConnectX-8 SuperNIC, XDR IB and 400GbE, OSFP", PN: 900-9X81E-00EX-ST0}}
infiniband: {rate: 4X XDR, cap_mask: 0xa751e848}
ethernet: {rate: 4X NDR}
variants:
  vf: {hca_type: MT4126}
