# What verbs and RDMA netlink say of the driver qedr.
driver_id: 11
pci_driver: qede
fw_ver_shifts: [24, 16, 8, 0]
fw_ver_bits: 8
context: qedr
flags: 0x00201080
limits:
  mr_size: 0x10000000000
  page_sizes: 0xfffff000
  qp: 8568
  qp_wr: 32767
  sge: 4
  sge_rd: 4
  cq: 17136
  cqe: 8388480
  mr: 131070
  pd: 65536
  qp_rd_atom: 32
  res_rd_atom: 0
  qp_init_rd_atom: 32
  mw: 0
  mcast_grp: 0
  mcast_qp_attach: 0
