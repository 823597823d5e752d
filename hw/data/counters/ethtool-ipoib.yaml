# ethtool -S of ib_ipoib.
rx_packets: {counts: rx_ip_packets}
rx_bytes: {counts: rx_ip_bytes}
tx_packets: {counts: tx_ip_packets}
tx_bytes: {counts: tx_ip_bytes}
"{tx_errors,rx_dropped,tx_dropped,multicast}": 0
