# The error counters, which come from one query, are listed but give EINVAL
strike:
  - fault $DEVICE/ports/$NUMBER/counters/VL15_dropped errno=EINVAL
  - fault $DEVICE/ports/$NUMBER/counters/*error* errno=EINVAL
  - fault $DEVICE/ports/$NUMBER/counters/link_downed errno=EINVAL
  - fault $DEVICE/ports/$NUMBER/counters/port_xmit_discards errno=EINVAL
  - fault $DEVICE/ports/$NUMBER/counters/port_xmit_wait errno=EINVAL
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */VL15_dropped", "* $DEVICE */counters/*error*", "* $DEVICE */link_downed"]
cause: a file fails on read
source: https://github.com/prometheus/node_exporter/issues/3265
