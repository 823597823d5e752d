# Microsoft Azure Network Adapter (mana), 100 Gb/s RoCE; traffic shows only in hw_counters
base: ib-core
driver: mana
name: mana_%d
oui: 0x7c1e52
guid_style: mac
node_desc_writable: false
pci: {vendor: 0x1414, device: 0x00ba, subsystem_vendor: 0x1414, subsystem_device: 0x00b9,
      driver: mana}
auxiliary:
  rdma: {name: mana.rdma, driver: mana_ib.rdma}
hw_counters:
  "{sent_cnps,received_ecns,received_cnp_count}": 0
  "{qp_congested,qp_recovered,rate_inc}_events": 0
infiniband: null
ethernet:
  rate: 4X EDR
  netdev: enP30832s%d
  max_mtu: 9000
  gid_table: 16
  roce_versions: [2]
  hw_counters: mana-port
link_layer: ethernet
