# ethtool -S of ice. Names that end in .nic count the physical port.
- ethtool-iavf
- "{rx_dropped,rx_alloc_fail,rx_pg_alloc_fail,tx_linearize,tx_busy,tx_restart}": 0
  rx_bytes.nic: {counts: rx_bytes}
  rx_unicast.nic: {counts: rx_packets}
  tx_bytes.nic: {counts: tx_bytes}
  tx_unicast.nic: {counts: tx_packets}
  "{rx,tx}_{multicast,broadcast}.nic": 0
  tx_{errors,timeout,dropped_link_down}.nic: 0
  link_{xon,xoff}_{rx,tx}.nic: 0
  rx_{undersize,fragments,oversize,jabber,csum_bad,dropped,crc_errors}.nic: 0
  "{illegal_bytes,mac_remote_faults}.nic": 0
  mac_local_faults.nic: {counts: link_downs}
  rx_priority_{0..7}_{xon,xoff}.nic: {counts: rx_prio%d_pauses}
  tx_priority_{0..7}_{xon,xoff}.nic: {counts: tx_prio%d_pauses}
