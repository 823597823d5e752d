# One InfiniBand and one RoCE adapter, each at about a quarter of line rate
version: 1
devices:
  - model: connectx-7
  - model: connectx-6dx
    ports:
      - addresses: [192.0.2.10]
setup:
  - traffic mlx5_0/1 tx=100Gb/s rx=96Gb/s
  - traffic mlx5_1/1 tx=25Gb/s rx=24Gb/s
