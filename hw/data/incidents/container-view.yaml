# In a network namespace of its own, a program sees no counters and no netdevs
sees: ["* */infiniband*", "netlink *", "verbs *"]
victim: all
view: container
cause: files are absent
source: Linux gives other network namespaces a reduced copy of each device
