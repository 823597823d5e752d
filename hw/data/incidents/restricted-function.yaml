# The firmware refuses every read of a port's counters
strike:
  - fault $DEVICE/ports/$NUMBER/counters/* errno=EINVAL
  - "log 'mlx5_core $PCI: mlx5_cmd_out_err:815:(pid 0): ACCESS_REG(0x805) op_mod(0x1) failed, status bad operation(0x2), syndrome (0x0), err(-22)'"
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */counters/*"]
driver: mlx5
cause: a file fails on read
source: https://github.com/prometheus/node_exporter/issues/3823
