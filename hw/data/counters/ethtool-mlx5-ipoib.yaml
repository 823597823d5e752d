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
  rx_prio3_bytes: {counts: rx_bytes}
  rx_prio3_packets: {counts: rx_packets}
  tx_prio3_bytes: {counts: tx_bytes}
  tx_prio3_packets: {counts: tx_packets}
  module_unplug: {counts: module_unplugs}
  module_bus_stuck: 0
  module_high_temp: {counts: module_overheats}
  module_bad_shorted: 0
