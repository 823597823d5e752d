# What verbs and RDMA netlink say of the driver mlx4.
driver_id: 2
module: mlx4_ib
context: mlx4
flags: 0x05361c66
limits:
  page_sizes: 0xfffffe00
  qp: 131000
  qp_wr: 16351
  sge: 32
  cq: 65408
  mr: 524032
  pd: 32764
  res_rd_atom: 2096000
  qp_init_rd_atom: 128
  mw: 0
  mcast_grp: 8192
  mcast_qp_attach: 248
  srq: 65472
  srq_wr: 16383
  ack_delay: 15
