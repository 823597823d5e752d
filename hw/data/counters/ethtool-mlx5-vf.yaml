# ethtool -S of mlx5, as far as a virtual function has it.
rx_packets: {counts: rx_ip_packets}
rx_bytes: {counts: rx_ip_bytes}
tx_packets: {counts: tx_ip_packets}
tx_bytes: {counts: tx_ip_bytes}
tx_{tso_packets,tso_bytes,csum_none,csum_partial,queue_stopped,queue_dropped,recover,cqe_err}: 0
rx_{lro_packets,lro_bytes,ecn_mark,csum_unnecessary,csum_none,wqe_err,buff_alloc_err}: 0
rx_out_of_buffer: {counts: [rq_num_rnr, rq_num_udsdprd, rq_num_ucsdprd]}
rx_{if_down_packets,steer_missed_packets,oversize_pkts_buffer}: 0
"{rx,tx}_vport_{unicast,multicast,broadcast}_{packets,bytes}": 0
rx_vport_unicast_packets: {counts: rx_ip_packets}
rx_vport_unicast_bytes: {counts: rx_ip_bytes}
tx_vport_unicast_packets: {counts: tx_ip_packets}
tx_vport_unicast_bytes: {counts: tx_ip_bytes}
rx_vport_rdma_unicast_packets: {counts: "rx_{writes,reads,sends,atomics}"}
rx_vport_rdma_unicast_bytes: {counts: "rx_{write,read,send,atomic}_bytes"}
tx_vport_rdma_unicast_packets: {counts: "tx_{writes,reads,sends,atomics}"}
tx_vport_rdma_unicast_bytes: {counts: "tx_{write,read,send,atomic}_bytes"}
"{rx,tx}_vport_rdma_multicast_{packets,bytes}": 0
