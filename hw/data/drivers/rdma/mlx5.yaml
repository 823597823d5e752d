# What verbs and RDMA netlink say of the driver mlx5.
driver_id: 1
module: mlx5_ib
context: mlx5
has_data_path: true
flags: 0x25321c36
infiniband_flags: 0x21361c36
adaptive_moderation: true
optional_counters:
  cc_rx_ce_pkts: np_ecn_marked_roce_packets
  cc_rx_cnp_pkts: rp_cnp_handled
  cc_tx_cnp_pkts: np_cnp_sent
  rdma_tx_packets: tx_packets
  rdma_tx_bytes: tx_bytes
  rdma_rx_packets: rx_packets
  rdma_rx_bytes: rx_bytes
