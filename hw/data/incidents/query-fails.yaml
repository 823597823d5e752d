# The firmware query behind hw_counters fails
strike:
  - fault $DEVICE/ports/$NUMBER/hw_counters errno=EIO on=query
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */hw_counters/*"]
cause: a file fails on read
source: Linux passes on the error of the driver's get_hw_stats
