# The firmware query behind hw_counters does not end
strike:
  - fault $DEVICE/ports/$NUMBER/hw_counters hang on=query
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */hw_counters/*"]
cause: a read waits
source: An mlx5 command waits 60 s for its firmware
