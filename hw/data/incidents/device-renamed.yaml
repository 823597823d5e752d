# udev gives a device its persistent name
strike:
  - rename $DEVICE renamed0
end:
  - rename renamed0 $DEVICE
cause: a name changes
source: https://github.com/linux-rdma/rdma-core/pull/530
