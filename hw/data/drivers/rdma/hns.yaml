# What verbs and RDMA netlink say of the driver hns.
driver_id: 12
pci_driver: hns3
context: hns
