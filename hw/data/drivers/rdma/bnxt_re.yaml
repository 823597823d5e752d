# What verbs and RDMA netlink say of the driver bnxt_re.
driver_id: 6
module: bnxt_re
fw_ver_shifts: [0, 8, 16, 24]
fw_ver_bits: 8
context: bnxt
flags: 0x01225d81
virtual_lanes: 4
# These limits are plausible, but not from a real device.
limits:
  mr_size: 0x8000000000
  page_sizes: 0x7ffff000
  qp: 65536
  qp_wr: 65407
  sge: 6
  sge_rd: 6
  cq: 131072
  cqe: 1048575
  mr: 262144
  pd: 65536
  qp_rd_atom: 126
  res_rd_atom: 0
  qp_init_rd_atom: 126
  atomic_cap: 0
  mw: 262144
  mcast_grp: 0
  mcast_qp_attach: 0
  ah: 65536
  srq: 8192
  srq_wr: 65534
  srq_sge: 6
