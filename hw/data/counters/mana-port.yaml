# mana's hw_counters on a port.
requester_timeout: {counts: ack_timeouts}
requester_oos_nak: {counts: sq_num_oos}
requester_rnr_nak: {counts: sq_num_rnr}
responder_rnr_nak: {counts: rq_num_rnr}
responder_oos: {counts: rq_num_oos}
responder_dup_request: 0
requester_{implicit_nak,readresp_psn_mismatch}: 0
nak_inv_req: {counts: sq_num_rire}
nak_access_error: {counts: sq_num_rae}
nak_opp_error: {counts: sq_num_roe}
nak_inv_read: 0
responder_local_len_error: {counts: rq_num_lle}
# The driver spells this one with an o.
requestor_local_prot_error: {counts: sq_num_lpe}
responder_rem_access_error: {counts: rq_num_rae}
responder_local_qp_error: {counts: rq_num_lqpoe}
"{responder_malformed_wqe,general_hw_error}": 0
requester_rnr_nak_retries_exceeded: {counts: sq_num_rree}
requester_retries_exceeded: {counts: sq_num_tree}
"{total_fatal_error,received_cnps,num_qps_congested,rate_inc_events,num_qps_recovered}": 0
"{current_rate,dup_rx_requests}": 0
tx_bytes: {counts: tx_bytes}
rx_bytes: {counts: rx_bytes}
rx_send_requests: {counts: rx_sends}
rx_write_requests: {counts: rx_writes}
rx_read_requests: {counts: rx_reads}
tx_packets: {counts: tx_packets}
rx_packets: {counts: rx_packets}
