# A 40-port Quantum switch as its own host sees it: only the management port, number 0
base: ib-core
driver: switch
name: switch%d
node_type: switch
verbs_abi: null
oui: 0xb8599f
fw_ver: 27.2010.5042
hca_type: MT54000
hw_rev: 0
board_id: MT_0000000062
node_desc: Quantum Mellanox Technologies
pci: {vendor: 0x15b3, device: 0xd2f0, subsystem_vendor: 0x15b3, subsystem_device: 0xd2f0,
      driver: sx_core, width: 4}
ethernet: null
infiniband:
  rate: 4X HDR
  cap_mask: 0xe450c848
  netdev: null
  pkey_table: 8
  counters: pma-full
ports: 40
