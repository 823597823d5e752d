# What verbs and RDMA netlink say of the driver mana.
driver_id: 20
module: mana_ib
pci_driver: mana
flags: 0x1000
header_bytes: 0
