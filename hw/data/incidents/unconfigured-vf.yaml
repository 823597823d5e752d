# Nobody has configured an InfiniBand virtual function, so it is down and has GUID 0
strike:
  - vfs $PCI 1
  - vf $PCI 0 node_guid=0000:0000:0000:0000 port_guid=0000:0000:0000:0000
  - unbind $VF
  - bind $VF
link_layer: infiniband
healthy: true
cause: a virtual function is unused
source: https://github.com/k8snetworkplumbingwg/sriov-network-operator/issues/267
