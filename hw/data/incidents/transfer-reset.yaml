# A device is reset in the middle of a transfer, and is back after 5 s
during: transfer
strike:
  # The link drops first, so that the audit can still read how far the transfer has come.
  - link $PORT down
  - reset $PCI takes=5s
lasts: 5s
end:
  - link $PORT up
broken: true
cause: a device is reset during a transfer
source: https://github.com/NVIDIA/NVSentinel/issues/1488
