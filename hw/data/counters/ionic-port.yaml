# ionic's hw_counters on a port. The firmware names them, and it misspells outouf_seq.
tx_rdma_ucast_bytes: {counts: tx_bytes}
tx_rdma_ucast_pkts: {counts: tx_packets}
tx_rdma_{mcast_bytes,mcast_pkts,cnp_pkts}: 0
rx_rdma_ucast_bytes: {counts: rx_bytes}
rx_rdma_ucast_pkts: {counts: rx_packets}
rx_rdma_{mcast_bytes,mcast_pkts,cnp_pkts,ecn_pkts}: 0
req_rx_pkt_seq_err: {counts: sq_num_oos}
req_rx_rnr_retry_err: {counts: sq_num_rnr}
req_rx_rmt_acc_err: {counts: sq_num_rae}
req_rx_rmt_req_err: {counts: sq_num_rire}
req_rx_oper_err: {counts: sq_num_roe}
req_rx_impl_nak_seq_err: 0
req_rx_cqe_err:
  counts: [sq_num_lle, sq_num_lqpoe, sq_num_lpe, sq_num_wrfe, sq_num_mwbe, sq_num_bre, sq_num_rire,
           sq_num_rae, sq_num_roe, sq_num_tree, sq_num_rree]
req_rx_cqe_flush: {counts: sq_num_wrfe}
req_rx_{dup_response,inval_pkts}: 0
req_tx_loc_acc_err: {counts: sq_num_lpe}
req_tx_loc_oper_err: {counts: sq_num_lqpoe}
req_tx_mem_mgmt_err: {counts: sq_num_mwbe}
req_tx_retry_excd_err: {counts: sq_num_tree}
"{req_tx_loc_sgl_inv_err,resp_rx_dup_request}": 0
resp_rx_outof_buf: {counts: [rq_num_rnr, rq_num_udsdprd]}
resp_rx_outouf_seq: {counts: rq_num_oos}
resp_rx_cqe_err: {counts: [rq_num_lle, rq_num_lqpoe, rq_num_lpe, rq_num_lae, rq_num_wrfe]}
resp_rx_cqe_flush: {counts: rq_num_wrfe}
resp_rx_loc_len_err: {counts: rq_num_lle}
resp_rx_inval_request: {counts: rq_num_rire}
resp_rx_loc_oper_err: {counts: rq_num_lqpoe}
resp_rx_outof_atomic: 0
resp_tx_pkt_seq_err: {counts: rq_num_oos}
resp_tx_rmt_inval_req_err: {counts: rq_num_rire}
resp_tx_rmt_acc_err: {counts: rq_num_rae}
resp_tx_rmt_oper_err: 0
resp_tx_rnr_retry_err: {counts: rq_num_rnr}
resp_{tx_loc_sgl_inv_err,rx_s0_table_err,rx_ccl_cts_outouf_seq}: 0
tx_rdma_{,ccl_cts_}retx_{bytes,pkts}: 0
"{tx,rx}_rdma_ccl_cts_{bytes,pkts}": 0
tx_rdma_ack_timeout: {counts: ack_timeouts}
"{tx_rdma_ccl_cts_ack_timeout,rx_rdma_mtu_discard_pkts}": 0
