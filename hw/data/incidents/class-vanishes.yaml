# During a driver reload /sys/class/infiniband itself is gone
strike:
  - fault /sys/class/infiniband missing
end:
  - fault /sys/class/infiniband clear
sees: ["* */infiniband*"]
victim: all
cause: a device goes
source: https://github.com/NVIDIA/NVSentinel/issues/1488
