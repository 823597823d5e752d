# A device goes away in the middle of a scan, so a file that was just opened gives ENODEV
strike:
  - fault $DEVICE/ports/*/link_layer errno=ENODEV times=1
  - fault $DEVICE/ports/*/state errno=ENODEV times=1
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */link_layer", "* $DEVICE */state"]
cause: a file fails on read
source: https://github.com/NVIDIA/NVSentinel/issues/1488
