# ethtool -S of an Intel virtual function.
rx_bytes: {counts: rx_bytes}
rx_unicast: {counts: rx_packets}
tx_bytes: {counts: tx_bytes}
tx_unicast: {counts: tx_packets}
"{rx,tx}_{multicast,broadcast}": 0
"{rx_unknown_protocol,tx_errors}": 0
