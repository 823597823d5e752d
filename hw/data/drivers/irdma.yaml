# What the irdma driver shows of any Intel adapter: no board_id, no hca_type and no counters/.
driver: irdma
name: irdma%d
verbs_abi: 5
oui: 0xb49691
guid_style: mac
node_desc_writable: false
pci: {vendor: 0x8086, subsystem_vendor: 0x8086}
ethernet:
  netdev: ens%df0
  max_mtu: 9702
  unassigned_lid: 1
  cap_mask: 0x00050000
  down_phys_state: Disabled
  down_rate: 1X SDR
  pkey_table: 0
link_layer: ethernet
