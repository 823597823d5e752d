# A device with 300 ports, past what 8 bits can count, beside one with 2
version: 1
devices:
  - {model: connectx-7, ports: 300}
  - {model: connectx-7, ports: 2}
