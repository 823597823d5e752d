# The GID table starts with empty slots, as in a macvlan pod
strike:
  - address $PORT add fe80::1:1 slot=10 netdev=net1
  - address $PORT add 203.0.113.7 slot=12 netdev=net1
  - fault $DEVICE/ports/$NUMBER/gids/[0-3] text=0000:0000:0000:0000:0000:0000:0000:0000
  - fault $DEVICE/ports/$NUMBER/gid_attrs/*/[0-3] errno=EINVAL
end:
  - fault $DEVICE clear
  - address $PORT del fe80::1:1
  - address $PORT del 203.0.113.7
sees: ["* $DEVICE */gid*", "verbs $DEVICE *"]
link_layer: ethernet
cause: GIDs change
source: https://github.com/NVIDIA/nccl/issues/1573
