# The host has no issm nodes
strike:
  - fault /sys/class/infiniband_mad/issm* missing
  - fault /dev/infiniband/issm* missing
sees: ["* *issm*", "* */infiniband_mad*", "* /dev/infiniband*"]
victim: all
healthy: true
cause: nodes are absent
source: https://github.com/NVIDIA/NVSentinel/issues/1663
