# What verbs and RDMA netlink say of the driver cxgb4.
driver_id: 4
pci_driver: cxgb4
fw_ver_shifts: [24, 16, 8, 0]
fw_ver_bits: 8
context: cxgb4
header_bytes: 0
