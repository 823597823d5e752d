version: 1
fabric: {leaves: 2, hosts_per_leaf: 1}
devices:
  - {model: connectx-7, count: 2}
  - {model: connectx-6dx, count: 2}
setup:
  - address mlx5_2/1 add 192.0.2.2
  - address mlx5_3/1 add 192.0.2.3
  - address ib0 add 10.0.0.1
  - address ib1 add 10.0.0.2
