# A port's rate gives EINVAL, as with an empty cage
strike:
  - fault $DEVICE/ports/$NUMBER/rate errno=EINVAL
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */rate"]
cause: a file fails on read
source: https://github.com/linux-rdma/rdma-core/pull/239
