# ethtool -S of i40e. Names that start with port. count the physical port.
- ethtool-iavf
- rx_packets: {counts: rx_ip_packets}
  tx_packets: {counts: tx_ip_packets}
  "{rx_errors,rx_dropped,tx_dropped,collisions,rx_length_errors,rx_crc_errors}": 0
  port.rx_bytes: {counts: rx_bytes}
  port.rx_unicast: {counts: rx_packets}
  port.tx_bytes: {counts: tx_bytes}
  port.tx_unicast: {counts: tx_packets}
  port.{tx_errors,rx_discards,tx_dropped_link_down,rx_crc_errors,illegal_bytes,mac_remote_faults}: 0
  port.mac_local_faults: {counts: link_downs}
  port.link_{xon,xoff}_{rx,tx}: 0
  port.rx_priority_{0..7}_{xon,xoff}_rx: {counts: rx_prio%d_pauses}
  port.tx_priority_{0..7}_{xon,xoff}_tx: {counts: tx_prio%d_pauses}
