# ethtool -S of a physical function of mlx5, less flow control.
- ethtool-mlx5-vf
- rx_packets_phy: {counts: rx_packets}
  rx_bytes_phy: {counts: rx_bytes}
  tx_packets_phy: {counts: tx_packets}
  tx_bytes_phy: {counts: tx_bytes}
  "{tx,rx}_{multicast,broadcast,discards}_phy": 0
  rx_{crc_errors,in_range_len_errors,out_of_range_len,oversize_pkts,symbol_err}_phy: 0
  rx_{unsupported_op,undersize_pkts,fragments,jabbers,pcs_symbol_err,corrected_bits}_phy: 0
  tx_errors_phy: 0
  rx_{mac_control,pause_ctrl}_phy: {counts: "rx_prio{0..7}_pauses"}
  tx_{mac_control,pause_ctrl}_phy: {counts: "tx_prio{0..7}_pauses"}
  link_down_events_phy: {counts: link_downs}
  rx_err_lane_{0..3}_phy: 0
  "{rx,tx}_pci_signal_integrity": 0
  outbound_pci_{buffer_overflow,stalled_rd,stalled_wr,stalled_rd_events,stalled_wr_events}: 0
  rx_prio{0..7}_{bytes,packets,discards}: 0
  tx_prio{0..7}_{bytes,packets}: 0
  rx_prio0_packets: {counts: rx_ip_packets}
  rx_prio0_bytes: {counts: rx_ip_bytes}
  tx_prio0_packets: {counts: tx_ip_packets}
  tx_prio0_bytes: {counts: tx_ip_bytes}
  rx_prio3_bytes: {counts: "rx_{write,read,send,atomic}_bytes"}
  rx_prio3_packets: {counts: "rx_{writes,reads,sends,atomics}"}
  tx_prio3_bytes: {counts: "tx_{write,read,send,atomic}_bytes"}
  tx_prio3_packets: {counts: "tx_{writes,reads,sends,atomics}"}
  module_unplug: {counts: module_unplugs}
  module_bus_stuck: 0
  module_high_temp: {counts: module_overheats}
  module_bad_shorted: 0
