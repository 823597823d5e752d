# Counters read "N/A (no PMA)", as on old kernels such as Linux 3.10
strike:
  - fault $DEVICE/ports/$NUMBER/counters/* text='N/A (no PMA)'
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */counters/*"]
cause: odd text
source: https://github.com/prometheus/node_exporter/issues/966
