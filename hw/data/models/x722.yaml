# Intel X722 (i40e and irdma), 10 Gb/s iWARP
base: irdma
node_type: RNIC
fw_ver: 0.2
pci: {device: 0x37d0, revision: 4, driver: i40e, width: 8}
auxiliary:
  rdma: {name: i40e.iwarp, driver: irdma.gen_1}
ethernet:
  rate: 1X FDR10
  ethtool_counters: ethtool-i40e
  hw_counters: irdma-gen1
vf_defaults:
  name: irdma%d
  pci: {device: 0x37cd, driver: iavf}
  auxiliary: {rdma: {name: iavf.iwarp, driver: irdma.gen_1}}
  ethernet: {netdev: ens%df0v0, ethtool_counters: ethtool-iavf, named_after_pf: true}
