# A RoCE card for the site's network stands beside the others
strike:
  - plug connectx-6dx
sees: ["* */infiniband*", "netlink *", "verbs *"]
victim: none
healthy: true
cause: a card has another job
source: https://github.com/NVIDIA/NVSentinel/issues/1529
