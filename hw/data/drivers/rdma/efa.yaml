# What verbs and RDMA netlink say of the driver efa.
driver_id: 17
module: efa
context: efa
flags: 0
virtual_lanes: 1
hw_ver_is_subsystem: true
# These limits are plausible, but not from a real device.
limits:
  mr_size: 0x1800000000
  page_sizes: 0xfffff000
  qp: 256
  qp_wr: 512
  sge: 2
  sge_rd: 1
  cq: 512
  cqe: 32768
  mr: 262144
  pd: 256
  qp_rd_atom: 0
  res_rd_atom: 0
  qp_init_rd_atom: 0
  atomic_cap: 0
  mw: 0
  mcast_grp: 0
  mcast_qp_attach: 0
  ah: 1024
  srq: 0
  srq_wr: 0
  srq_sge: 0
  ack_delay: 0
  message_size: 8928
