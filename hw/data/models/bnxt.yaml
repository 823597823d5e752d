# Broadcom BCM57508 (bnxt_re), 100 Gb/s RoCE
base: ib-core
driver: bnxt_re
name: bnxt_re%d
oui: 0xbc97e1
guid_style: mac
fw_ver: 230.0.157.0
hw_rev: "0x14e4"
hca_type: &description Broadcom NetXtreme-C/E RoCE Driver HCA
node_desc: *description
pci: {vendor: 0x14e4, device: 0x1750, subsystem_vendor: 0x14e4, subsystem_device: 0x2100,
      revision: 0x11, driver: bnxt_en, generation: 4,
      vpd: {name: "Broadcom P2100G NetXtreme-E 100Gb Ethernet PCIe Adapter", PN: BCM957508-P2100G}}
hwmon: bnxt_en
auxiliary:
  rdma: {name: bnxt_en.rdma, driver: bnxt_re.rdma}
infiniband: null
ethernet:
  rate: 4X EDR
  cap_mask: 0x001d0000
  gid_table: 256
  max_mtu: 9500
  ethtool_counters: ethtool-bnxt
  # The driver is its own performance agent. It keeps the low bits, and never fills link_downed.
  counters:
    - pma-full
    - port_{rcv_errors,xmit_discards,rcv_constraint_errors,xmit_constraint_errors}: {sticks: false}
      link_downed: {counts: []}
  hw_counters:
    "{active,watermark}_{pds,ahs,qps,rc_qps,ud_qps,srqs,cqs,mrs,mws}": 0
    resize_cq_cnt: 0
    rx_{,roce_only_,roce_good_}pkts: {counts: rx_packets}
    rx_{,roce_only_,roce_good_}bytes: {counts: rx_bytes}
    tx_{,roce_only_}pkts: {counts: tx_packets}
    tx_{,roce_only_}bytes: {counts: tx_bytes}
    recoverable_errors: 0
    "{tx,rx}_roce_{errors,discards}": 0
    "{to_retransmits,seq_err_naks_rcvd,max_retry_exceeded,rnr_naks_rcvd,missing_resp,dup_req}": 0
    "{unrecoverable,bad_resp,local_qp_op,local_protection,mem_mgmt_op}_err": 0
    remote_{invalid_req,access,op}_err: 0
    res_{exceed_max,length_mismatch,exceeds_wqe,opcode_err,irrq_oflow,unsup_opcode}: 0
    res_{rx,tx}_{invalid_rkey,domain_err,no_perm,range_err,pci_err}: 0
    res_{unaligned_atomic,invalid_dup_rkey}: 0
    res_{rem_inv,mem,srq,cmp,wqe_format,cq_load,srq_load}_err: 0
    to_retransmits: {counts: ack_timeouts}
    seq_err_naks_rcvd: {counts: sq_num_oos}
    max_retry_exceeded: {counts: [sq_num_tree, sq_num_rree]}
    rnr_naks_rcvd: {counts: sq_num_rnr}
    bad_resp_err: {counts: sq_num_bre}
    local_qp_op_err: {counts: sq_num_lqpoe}
    local_protection_err: {counts: sq_num_lpe}
    remote_invalid_req_err: {counts: sq_num_rire}
    remote_access_err: {counts: sq_num_rae}
    remote_op_err: {counts: sq_num_roe}
    oos_drop_count: {counts: rq_num_oos}
    tx_atomic_req: {counts: tx_atomics}
    tx_read_req: {counts: tx_reads}
    tx_read_resp: {counts: rx_reads}
    tx_write_req: {counts: tx_writes}
    tx_send_req: {counts: tx_sends}
    rx_atomic_req: {counts: rx_atomics}
    rx_read_req: {counts: rx_reads}
    rx_read_resp: {counts: tx_reads}
    rx_write_req: {counts: rx_writes}
    rx_send_req: {counts: rx_sends}
    "{rx_out_of_buffer,tx_cnp_pkts,rx_cnp_pkts,rx_ecn_marked_pkts}": 0
    pacing_{reschedule,complete,alerts}: 0
    db_fifo_register: 0
link_layer: ethernet
vf_defaults: {name: bnxt_re%d, pci: {device: 0x1807}, ethernet: {netdev: ens%dv0, named_after_pf: true}}
