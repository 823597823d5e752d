# Across a flap an address comes back in another GID slot
strike:
  - address $PORT add 203.0.113.7 slot=10
  - link $PORT down
  - address $PORT del 203.0.113.7
  - link $PORT up
  - address $PORT add 203.0.113.7 slot=12
end:
  - address $PORT del 203.0.113.7
sees: ["* $DEVICE */gid*", "verbs $DEVICE *"]
link_layer: ethernet
cause: GIDs change
source: https://github.com/NVIDIA/nccl/issues/2157
