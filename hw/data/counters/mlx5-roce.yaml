# mlx5's hw_counters on an Ethernet port, which add congestion control.
- mlx5-vf
- rp_cnp_{ignored,handled}: 0
  np_{ecn_marked_roce_packets,cnp_sent}: 0
  rx_icrc_encapsulated: 0
