# A port's rate reads "0 GB/sec", as with the drivers of OFED 4.3
strike:
  - fault $DEVICE/ports/$NUMBER/rate text='0 GB/sec'
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */rate"]
cause: odd text
source: https://github.com/prometheus/procfs/issues/361
