# The kernel module ib_core.
kibibytes: 500
parameters: {netns_mode: Y, send_queue_size: 128, recv_queue_size: 512}
