# The firmware refuses every read of a port's counters
strike:
  - fault $DEVICE/ports/$NUMBER/counters/* errno=EINVAL
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */counters/*"]
cause: a file fails on read
source: https://github.com/prometheus/node_exporter/issues/3823
