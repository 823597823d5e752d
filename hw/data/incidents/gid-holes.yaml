# The GID table has entries beyond empty slots, as in a macvlan pod
strike:
  - address $PORT add fe80::1:1 slot=10 netdev=net1
  - address $PORT add 203.0.113.7 slot=12 netdev=net1
end:
  - address $PORT del fe80::1:1
  - address $PORT del 203.0.113.7
sees: ["* $DEVICE */gid*", "verbs $DEVICE *"]
link_layer: ethernet
cause: GIDs change
source: https://github.com/NVIDIA/nccl/issues/1573
