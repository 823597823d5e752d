# The kernel module efa.
kibibytes: 100
needs: [ib_uverbs, ib_core]
# The formats are those of Linux 6.12.
log:
  device_added:
    - info: "{dev} {device}: IB device registered"
  device_removed:
    - info: "{dev} {device}: Unregister ib device"
