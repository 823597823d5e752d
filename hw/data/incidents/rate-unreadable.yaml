# A port's rate gives EINVAL, as with an empty cage on the kernels of 2017
strike:
  - fault $DEVICE/ports/$NUMBER/rate errno=EINVAL
end:
  - fault $DEVICE clear
sees: ["* $DEVICE */rate"]
cause: a file fails on read
source: https://github.com/linux-rdma/rdma-core/pull/239
