# What the RDMA core shows of any device with InfiniBand or RoCE ports.
infiniband:
  netdev: ib%d
  mtu: 2044
  max_mtu: 65520
  ethtool_counters: ethtool-ipoib
  counter_directories:
    cm_{tx_msgs,tx_retries,rx_msgs,rx_duplicates}: cm
ethernet:
  netdev: ens%dnp0
  cap_mask: 0x00010000
  down_phys_state: Disabled
  # With no link the netdev knows no speed, which the core takes for 1 Gb/s.
  down_rate: 1X SDR
  counter_directories:
    cm_{tx_msgs,tx_retries,rx_msgs,rx_duplicates}: cm
