# An Ethernet virtual function has an empty GID table
strike:
  - vfs $PCI 1
  - fault /sys/bus/pci/devices/$PCI/virtfn0/infiniband/*/ports/1/gids/[0-3] text=0000:0000:0000:0000:0000:0000:0000:0000
  - fault /sys/bus/pci/devices/$PCI/virtfn0/infiniband/*/ports/1/gid_attrs/*/[0-3] errno=EINVAL
link_layer: ethernet
healthy: true
cause: GIDs are unusual
source: https://github.com/Azure/azhpc-diagnostics/issues/59
