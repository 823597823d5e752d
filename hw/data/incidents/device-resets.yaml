# A device vanishes for 15 s, and comes back with fresh counters
strike:
  - reset $PCI takes=15s
broken: true
cause: a device goes
source: https://github.com/NVIDIA/NVSentinel/issues/1488
