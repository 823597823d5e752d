# What verbs and RDMA netlink say of the driver hfi1.
driver_id: 15
module: hfi1
protocol: opa
flags: 0x00203d06
# These limits are plausible, but not from a real device.
limits:
  page_sizes: 0x1000
  qp: 32768
  qp_wr: 0x3fff
  sge: 0x60
  sge_rd: 0x60
  cq: 0x1ffff
  cqe: 0x2fffff
  mr: 65536
  pd: 0xffff
  res_rd_atom: 0
  qp_init_rd_atom: 255
  atomic_cap: 2
  mw: 0
  mcast_grp: 16384
  mcast_qp_attach: 16
  ah: 0xffff
  srq: 1024
  srq_wr: 0x1ffff
  srq_sge: 128
  ack_delay: 0
  message_size: 0x80000000
