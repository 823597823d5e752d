# A dual-port RoCE card as one 802.3ad bond, with two virtual functions on each leg
version: 1
devices:
  - model: connectx-6dx
    functions: 2
    bond: bond0
    ports: [{addresses: [192.0.2.10/24], mtu: 4200}]
setup:
  - vfs ca00:01:00.0 2
  - vfs ca00:01:00.1 2
  - traffic mlx5_bond_0/1 tx=60% rx=60%
