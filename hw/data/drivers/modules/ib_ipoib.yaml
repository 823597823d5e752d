# The kernel module ib_ipoib.
kibibytes: 150
needs: [ib_cm, ib_core]
parameters: {send_queue_size: 128, recv_queue_size: 256, debug_level: 0}
