# A device is reset between two looks, so its counters start again
strike:
  - reset $PCI takes=9900ms
cause: a counter jumps
source: A driver that recovers registers a new device
