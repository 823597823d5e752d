# Eight NDR rails behind PCIe switches and two storage cards, at a GPU server's addresses in domain 0000
version: 1
cpus: 224
models:
  rail: {base: connectx-7}
  storage: {base: connectx-7, infiniband: {rate: 4X HDR}, ethernet: {rate: 4X HDR}}
devices:
  - {model: rail, name: mlx5_0, numa_node: 0, infiniband: {netdev: ibp24s0},
     pci: {address: "0000:18:00.0", bridges: ["0000:15:01.0", {address: "0000:16:00.0", vendor: 0x15b3, device: 0x1979},
           {address: "0000:17:00.0", vendor: 0x15b3, device: 0x1979}]}}
  - {model: storage, name: mlx5_1, numa_node: 0, infiniband: {netdev: ibp41s0f0},
     pci: {address: "0000:29:00.0", bridges: ["0000:28:01.0"]}}
  - {model: storage, name: mlx5_2, numa_node: 0, link_layer: ethernet, ethernet: {netdev: enp41s0f1np1},
     pci: {address: "0000:29:00.1", bridges: ["0000:28:01.0"]}}
  - {model: rail, name: mlx5_3, numa_node: 0, infiniband: {netdev: ibp64s0},
     pci: {address: "0000:40:00.0", bridges: ["0000:3d:01.0", {address: "0000:3e:00.0", vendor: 0x15b3, device: 0x1979},
           {address: "0000:3f:00.0", vendor: 0x15b3, device: 0x1979}]}}
  - {model: rail, name: mlx5_4, numa_node: 0, infiniband: {netdev: ibp79s0},
     pci: {address: "0000:4f:00.0", bridges: ["0000:4c:01.0", {address: "0000:4d:00.0", vendor: 0x15b3, device: 0x1979},
           {address: "0000:4e:00.0", vendor: 0x15b3, device: 0x1979}]}}
  - {model: rail, name: mlx5_5, numa_node: 0, infiniband: {netdev: ibp94s0},
     pci: {address: "0000:5e:00.0", bridges: ["0000:5b:01.0", {address: "0000:5c:00.0", vendor: 0x15b3, device: 0x1979},
           {address: "0000:5d:00.0", vendor: 0x15b3, device: 0x1979}]}}
  - {model: rail, name: mlx5_6, numa_node: 1, infiniband: {netdev: ibp154s0},
     pci: {address: "0000:9a:00.0", bridges: ["0000:97:01.0", {address: "0000:98:00.0", vendor: 0x15b3, device: 0x1979},
           {address: "0000:99:00.0", vendor: 0x15b3, device: 0x1979}]}}
  - {model: storage, name: mlx5_7, numa_node: 1, infiniband: {netdev: ibp170s0f0},
     pci: {address: "0000:aa:00.0", bridges: ["0000:a9:01.0"]}}
  - {model: storage, name: mlx5_8, numa_node: 1, link_layer: ethernet, ethernet: {netdev: enp170s0f1np1},
     pci: {address: "0000:aa:00.1", bridges: ["0000:a9:01.0"]}}
  - {model: rail, name: mlx5_9, numa_node: 1, infiniband: {netdev: ibp192s0},
     pci: {address: "0000:c0:00.0", bridges: ["0000:bd:01.0", {address: "0000:be:00.0", vendor: 0x15b3, device: 0x1979},
           {address: "0000:bf:00.0", vendor: 0x15b3, device: 0x1979}]}}
  - {model: rail, name: mlx5_10, numa_node: 1, infiniband: {netdev: ibp206s0},
     pci: {address: "0000:ce:00.0", bridges: ["0000:cb:01.0", {address: "0000:cc:00.0", vendor: 0x15b3, device: 0x1979},
           {address: "0000:cd:00.0", vendor: 0x15b3, device: 0x1979}]}}
  - {model: rail, name: mlx5_11, numa_node: 1, infiniband: {netdev: ibp220s0},
     pci: {address: "0000:dc:00.0", bridges: ["0000:d9:01.0", {address: "0000:da:00.0", vendor: 0x15b3, device: 0x1979},
           {address: "0000:db:00.0", vendor: 0x15b3, device: 0x1979}]}}
setup:
  - address mlx5_2/1 add 192.0.2.10
  - address mlx5_8/1 add 198.51.100.10
  - traffic */1 tx=25% rx=25% jitter=10%
