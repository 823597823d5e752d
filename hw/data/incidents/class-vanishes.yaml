# The drivers and ib_core are unloaded, so the devices and their classes are gone
strike:
  - unbind *:*
  - fault /sys/class/infiniband* missing
end:
  - fault /sys/class clear
  - bind *:*
sees: ["* */infiniband*"]
victim: all
cause: a device goes
source: https://github.com/NVIDIA/NVSentinel/issues/1488
