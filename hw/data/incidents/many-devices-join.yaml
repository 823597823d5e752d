# 144 more devices appear
strike:
  - plug connectx-6dx name=added%d
end:
  - unplug added*
sees: ["* */infiniband*", "netlink *", "verbs *"]
victim: none
repeat: 144
cause: many devices
source: https://github.com/linux-rdma/rdma-core/pull/1775
