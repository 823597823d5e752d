# Error counters stand at the top of their width, and the data counter, in units of four bytes, at 2e14
strike:
  - counter $DEVICE/ports/$NUMBER/counters/link_downed set max
  - counter $DEVICE/ports/$NUMBER/counters/port_xmit_discards set max
  - counter $DEVICE/ports/$NUMBER/counters/port_xmit_wait set max
  - counter $DEVICE/ports/$NUMBER/counters/port_xmit_data set 200000000000000
end:
  - counter $DEVICE/ports/$NUMBER/counters/link_downed set 0
  - counter $DEVICE/ports/$NUMBER/counters/port_xmit_discards set 0
  - counter $DEVICE/ports/$NUMBER/counters/port_xmit_wait set 0
sees: ["* $DEVICE */counters/*", "mad *"]
cause: a counter jumps
source: https://github.com/leptonai/gpud/pull/943
