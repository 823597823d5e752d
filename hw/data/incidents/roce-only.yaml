# Every port is RoCE, so no port takes management datagrams
strike:
  - unplug *
  - plug connectx-6dx
  - plug connectx-6dx
sees: ["* */infiniband*", "netlink *", "verbs *", "mad *"]
victim: all
healthy: true
broken: true
cause: there is no InfiniBand
source: https://github.com/treydock/infiniband_exporter/issues/26
