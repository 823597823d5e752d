# With 16 InfiniBand virtual functions, a query for the parent's link fails with EMSGSIZE
strike:
  - vfs $PCI 16
  - fault $DEVICE errno=EMSGSIZE on=vfinfo
end:
  - fault $DEVICE clear
  - vfs $PCI 0
sees: ["netlink $DEVICE /sys/class/net/*"]
link_layer: infiniband
cause: a query fails
source: https://github.com/k8snetworkplumbingwg/sriov-network-operator/pull/1026
