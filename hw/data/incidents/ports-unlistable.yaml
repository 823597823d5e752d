# In a firmware reset a device is listed, but its ports cannot be
strike:
  - fault $DEVICE/ports errno=ENODEV
  - fault $DEVICE/ports/*/link_layer errno=ENODEV
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */ports", "* $DEVICE */link_layer"]
cause: a file fails on read
source: https://github.com/NVIDIA/NVSentinel/issues/1488
