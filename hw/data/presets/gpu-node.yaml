# Eight NDR InfiniBand rails over two NUMA nodes, and a dual-port RoCE card
version: 1
cpus: 112
devices:
  - {model: connectx-7, count: 4, numa_node: 0}
  - {model: connectx-7, count: 4, numa_node: 1}
  - {model: connectx-6dx, count: 2, functions: 2}
setup:
  - address mlx5_8/1 add 192.0.2.10
  - address mlx5_9/1 add 198.51.100.10
  - traffic mlx5_[0-7]/1 tx=200Gb/s rx=200Gb/s jitter=10%
  - traffic mlx5_[89]/1 tx=10Gb/s rx=25Gb/s
