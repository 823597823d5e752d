# What verbs and RDMA netlink say of the driver irdma.
driver_id: 9
module: irdma
fw_ver_shifts: [32, 0, null, null]
context: irdma
needs_pd: true
flags: 0x01221000
header_bytes: 0
limits:
  mr_size: 0x200000000000
  page_sizes: 0x40201000
  qp: 4092
  qp_wr: 8127
  sge: 6
  sge_rd: 6
  cq: 8189
  cqe: 1048574
  mr: 4194301
  pd: 262141
  qp_rd_atom: 8
  res_rd_atom: 0
  qp_init_rd_atom: 8
  atomic_cap: 0
  mw: 0
  mcast_grp: 4096
  mcast_qp_attach: 8
  ah: 131072
  srq: 0
  srq_wr: 0
  srq_sge: 0
  ack_delay: 0
  message_size: 0x7fffffff
