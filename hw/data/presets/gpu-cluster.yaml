# A cluster of four GPU nodes, gpu01 to gpu04, and a management host
version: 1
fabric: {spines: 2}
hosts:
  - {name: gpu%02d, count: 4, base: gpu-node}
  - {name: mgmt, devices: [connectx-7]}
