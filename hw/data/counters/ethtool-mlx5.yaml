# ethtool -S of mlx5 on Ethernet, with flow control on for each priority. Durations are microseconds.
- ethtool-mlx5-ipoib
- rx_prio{0..7}_pause: {counts: rx_prio%d_pauses}
  rx_prio{0..7}_pause_duration: {counts: rx_prio%d_pauses, times: 10}
  tx_prio{0..7}_pause: {counts: tx_prio%d_pauses}
  tx_prio{0..7}_pause_duration: {counts: tx_prio%d_pauses, times: 10}
  rx_prio{0..7}_pause_transition: {counts: rx_prio%d_pauses}
  tx_pause_storm_{warning,error}_events: 0
  rx_prio{0..7}_{buf_discard,cong_discard,marked}: 0
