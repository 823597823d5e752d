# Counters read "N/A (no PMA)"
strike:
  - fault $DEVICE/ports/$NUMBER/counters/* text='N/A (no PMA)'
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */counters/*"]
cause: odd text
source: https://github.com/prometheus/node_exporter/issues/966
