# One counter is listed, but gives EINVAL
strike:
  - fault $DEVICE/ports/$NUMBER/counters/VL15_dropped errno=EINVAL
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */VL15_dropped"]
cause: a file fails on read
source: https://github.com/prometheus/node_exporter/issues/3265
