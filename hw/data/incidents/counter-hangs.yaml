# Reads of a counter wait for firmware that does not answer
strike:
  - fault $DEVICE/ports/$NUMBER/counters/port_xmit_data hang
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */counters/port_xmit_data"]
cause: a read waits
source: An mlx5 command waits 60 s for its firmware
