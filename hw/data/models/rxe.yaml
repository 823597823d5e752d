# Soft-RoCE (rxe) on a 10 Gb/s virtual interface; no PCI function
base: ib-core
driver: rxe
name: rxe%d
verbs_abi: 2
oui: 0x525400
guid_style: mac
node_desc: rxe
infiniband: null
ethernet:
  rate: 1X FDR10
  netdev: veth-rxe%d
  down_phys_state: Polling
  max_mtu: 65535
  gid_table: 1024
  roce_versions: [2]
  hw_counters:
    sent_pkts: {counts: tx_packets}
    rcvd_pkts: {counts: rx_packets}
    "{duplicate_request,out_of_seq_request}": 0
    "{rcvd_rnr,send_rnr,rcvd_seq}_err": 0
    ack_deferred: 0
    "{retry_exceeded,retry_rnr_exceeded,completer_retry,send}_err": 0
    out_of_seq_request: {counts: rq_num_oos}
    rcvd_rnr_err: {counts: sq_num_rnr}
    send_rnr_err: {counts: rq_num_rnr}
    rcvd_seq_err: {counts: sq_num_oos}
    retry_exceeded_err: {counts: sq_num_tree}
    retry_rnr_exceeded_err: {counts: sq_num_rree}
    link_downed: {counts: link_downs}
    rdma_sends: {counts: tx_sends}
    rdma_recvs: {counts: rx_sends}
link_layer: ethernet
