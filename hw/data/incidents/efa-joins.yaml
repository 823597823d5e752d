# An adapter appears that has its traffic in hw_counters alone
strike:
  - plug efa name=added0
end:
  - unplug added0
sees: ["* */infiniband*", "netlink *", "verbs *"]
victim: none
cause: files are absent
source: https://github.com/prometheus/node_exporter/pull/3670
