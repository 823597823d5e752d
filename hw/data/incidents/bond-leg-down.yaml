# One leg of a bond is down, and its RDMA device stays up
strike:
  - link $LEG down
end:
  - link $LEG up
broken: true
cause: a bond has lost a leg
source: https://github.com/openucx/ucx/pull/5401
