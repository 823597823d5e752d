# mlx5's queue counters, which are all that a virtual function has.
rx_write_requests: {bits: 32, counts: rx_writes}
rx_read_requests: {bits: 32, counts: rx_reads}
rx_atomic_requests: {bits: 32, counts: rx_atomics}
rx_dct_connect: {bits: 32}
out_of_buffer: {bits: 32, counts: [rq_num_rnr, rq_num_udsdprd, rq_num_ucsdprd]}
out_of_sequence: {bits: 32, counts: rq_num_oos}
duplicate_request: {bits: 32}
rnr_nak_retry_err: {bits: 32, counts: sq_num_rnr}
packet_seq_err: {bits: 32, counts: sq_num_oos}
implied_nak_seq_err: {bits: 32}
local_ack_timeout_err: {bits: 32, counts: ack_timeouts}
resp_local_length_error: {bits: 32, counts: rq_num_lle}
resp_cqe_error: {bits: 32, counts: [rq_num_lle, rq_num_lqpoe, rq_num_lpe, rq_num_lae, rq_num_wrfe]}
req_cqe_error:
  bits: 32
  counts: [sq_num_lle, sq_num_lqpoe, sq_num_lpe, sq_num_wrfe, sq_num_mwbe, sq_num_bre, sq_num_rire,
           sq_num_rae, sq_num_roe, sq_num_tree, sq_num_rree]
req_remote_invalid_request: {bits: 32, counts: sq_num_rire}
req_remote_access_errors: {bits: 32, counts: sq_num_rae}
resp_remote_access_errors: {bits: 32, counts: rq_num_rae}
resp_cqe_flush_error: {bits: 32, counts: rq_num_wrfe}
req_cqe_flush_error: {bits: 32, counts: sq_num_wrfe}
req_transport_retries_exceeded: {bits: 32, counts: sq_num_tree}
req_rnr_retries_exceeded: {bits: 32, counts: sq_num_rree}
roce_adp_retrans{,_to}: {bits: 32}
roce_slow_restart{,_cnps,_trans}: {bits: 32}
