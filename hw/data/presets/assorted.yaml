# The default host, a card with two functions, a card with two ports, and a name with two digits
version: 1
devices:
  - model: connectx-7
  - model: connectx-6dx
    ports:
      - addresses: [192.0.2.10]
  - {model: connectx-7, count: 2, functions: 2}
  - model: connectx-3
  - {model: connectx-7, name: mlx5_10}
setup:
  - traffic mlx5_0/1 tx=100Gb/s rx=96Gb/s
  - traffic mlx5_1/1 tx=25Gb/s rx=24Gb/s
  - traffic mlx5_[23]/1 tx=20% rx=30%
  - traffic mlx4_0 tx=10% rx=15%
  - traffic mlx5_10/1 tx=40% rx=5%
