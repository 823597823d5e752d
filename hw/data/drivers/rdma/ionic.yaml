# What verbs and RDMA netlink say of the driver ionic.
driver_id: 21
module: ionic_rdma
pci_driver: ionic
fw_ver_shifts: [null, null, null, null]
context: ionic
flags: 0x1220000
virtual_lanes: 1
limits:
  atomic_cap: 2
  message_size: 0x80000000
  mcast_grp: 0
  mcast_qp_attach: 0
  srq: 0
  srq_wr: 0
  srq_sge: 0
