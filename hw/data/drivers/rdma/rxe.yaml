# What verbs and RDMA netlink say of the driver rxe.
driver_id: 14
module: rdma_rxe
flags: 0x1c001223c76
vendor_id: 0xffffff
header_bytes: 80
reports_ip_gids: false
virtual_lanes: 1
ends_contexts: false
limits:
  page_sizes: 0xfffff000
  qp: 1048560
  qp_wr: 1048576
  sge: 32
  sge_rd: 32
  cq: 1048576
  cqe: 32767
  mr: 524287
  pd: 1048576
  qp_rd_atom: 128
  res_rd_atom: 258048
  qp_init_rd_atom: 128
  mw: 524287
  mcast_grp: 8192
  mcast_qp_attach: 56
  ah: 32767
  srq: 917503
  srq_wr: 1048576
  srq_sge: 27
  pkeys: 64
  ack_delay: 15
  message_size: 0x80000000
# The formats are those of Linux 6.12.
log:
  device_added:
    - info: "infiniband {device}: set {state}"
    - info: "infiniband {device}: added {netdev}"
  port_up:
    - info: "infiniband {device}: set active"
  port_down:
    - info: "infiniband {device}: set down"
