# What verbs and RDMA netlink say of the driver erdma.
driver_id: 19
pci_driver: erdma
header_bytes: 0
