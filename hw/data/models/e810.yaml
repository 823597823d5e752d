# Intel E810-C (ice and irdma), 100 Gb/s RoCE v2 or iWARP
base: irdma
fw_ver: 1.72
hwmon: ice
pci: {device: 0x1592, subsystem_device: 0x0002, revision: 2, driver: ice, generation: 4,
      vectors: 1024, total_vfs: 32,
      vpd: {name: "Intel(R) Ethernet Network Adapter E810-C-Q2", PN: K91258-006}}
ethernet: &roce
  rate: 4X EDR
  ethtool_counters: ethtool-ice
  gid_table: 32
  roce_versions: [2]
  pkey_table: 1
  hw_counters: irdma-gen2-roce
  counter_directories:
    cm_{tx_msgs,tx_retries,rx_msgs,rx_duplicates}: cm
variants:
  roce: {node_type: CA, ethernet: *roce}
  iwarp:
    node_type: RNIC
    ethernet:
      gid_table: 1
      pkey_table: 0
      hw_counters: irdma-gen2
      counter_directories:
        cm_{tx_msgs,tx_retries,rx_msgs,rx_duplicates}: false
  vf:
    name: irdma%d
    pci: {device: 0x1889, driver: iavf}
    ethernet: {netdev: ens%df0v0, ethtool_counters: ethtool-iavf, named_after_pf: true}
