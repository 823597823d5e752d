# An adapter appears that has no hca_type, and spaces in the names of counters
strike:
  - plug opa100 name=added0
end:
  - unplug added0
sees: ["* */infiniband*", "netlink *", "verbs *"]
victim: none
cause: files are absent
source: https://github.com/prometheus/node_exporter/issues/2023
