# Someone clears the traffic counters, as perfquery -R does
strike:
  - counter $DEVICE/ports/$NUMBER/counters/port_*_data set 0
  - counter $DEVICE/ports/$NUMBER/counters/*_packets set 0
sees: ["* $DEVICE */counters/port_*", "mad *"]
cause: a counter jumps
source: A PortCounters Set clears what sysfs shows
