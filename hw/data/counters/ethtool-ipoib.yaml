# ethtool -S of ib_ipoib.
rx_packets: {counts: rx_packets}
rx_bytes: {counts: rx_bytes}
tx_packets: {counts: tx_packets}
tx_bytes: {counts: tx_bytes}
"{tx_errors,rx_dropped,tx_dropped,multicast}": 0
