# An adapter appears that has no board_id, hca_type or counters
strike:
  - plug e810 name=added0
end:
  - unplug added0
sees: ["* */infiniband*", "netlink *", "verbs *"]
victim: none
cause: files are absent
source: https://github.com/prometheus/node_exporter/issues/2769
