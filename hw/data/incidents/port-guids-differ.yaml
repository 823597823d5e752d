# A card's port GUIDs differ from its node GUID
strike:
  - plug connectx-3
sees: ["* */infiniband*", "netlink *", "verbs *"]
victim: none
healthy: true
broken: true
cause: GUIDs are unusual
source: https://github.com/kubernetes-sigs/dranet/pull/9
