# The firmware dies: the driver stays bound, with no device or netdev
strike:
  - crash $PCI
end:
  - reset $PCI
broken: true
cause: a device goes
source: https://github.com/scitix/sichek/pull/115
