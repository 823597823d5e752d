# Soft-iWARP (siw) on a 10 Gb/s virtual interface; no PCI function and no counters
driver: siw
name: siw%d
node_type: RNIC
oui: 0x525400
guid_style: mac
node_desc: Software iWARP stack
node_desc_writable: false
files: {parent: null}
ethernet:
  rate: 1X FDR10
  netdev: veth-siw%d
  cap_mask: 0x00090000
  down_phys_state: Disabled
  max_mtu: 65535
  gid_table: 1
  pkey_table: 0
link_layer: ethernet
