# What verbs and RDMA netlink say of the driver qib.
driver_id: 16
pci_driver: ib_qib
