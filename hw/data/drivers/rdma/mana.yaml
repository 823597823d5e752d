# What verbs and RDMA netlink say of the driver mana.
driver_id: 20
module: mana_ib
pci_driver: mana
flags: 0x1000
header_bytes: 0
limits: {atomic_cap: 0, mw: 0, mcast_grp: 0, mcast_qp_attach: 0, srq: 0, srq_wr: 0, srq_sge: 0}
