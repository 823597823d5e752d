# The subnet manager gives a port a new LID
strike:
  - lid $PORT 0x4000
end:
  - lid $PORT $LID
sees: ["* $DEVICE */lid", "verbs $DEVICE *", "netlink $DEVICE *", "mad *"]
link_layer: infiniband
cause: a LID changes
source: https://github.com/openucx/ucx/pull/7349
