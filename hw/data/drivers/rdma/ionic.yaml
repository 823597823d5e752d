# What verbs and RDMA netlink say of the driver ionic.
driver_id: 21
module: ionic_rdma
pci_driver: ionic
fw_ver_shifts: [null, null, null, null]
context: ionic
flags: 0x1220000
virtual_lanes: 1
