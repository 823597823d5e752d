# ethtool -S of mlx4_en.
rx_packets: {counts: rx_ip_packets}
rx_bytes: {counts: rx_ip_bytes}
tx_packets: {counts: tx_ip_packets}
tx_bytes: {counts: tx_ip_bytes}
"{rx,tx}_{errors,dropped}": 0
"{multicast,collisions,tso_packets,queue_stopped,wake_queue,tx_timeout}": 0
rx_{length,over,crc,frame,fifo,missed}_errors: 0
rx_pause_prio_{0..7}: {counts: rx_prio%d_pauses}
rx_pause_duration_prio_{0..7}: {counts: rx_prio%d_pauses, times: 10}
tx_pause_prio_{0..7}: {counts: tx_prio%d_pauses}
tx_pause_duration_prio_{0..7}: {counts: tx_prio%d_pauses, times: 10}
"{rx,tx}_prio_{0..7}_{packets,bytes}": 0
rx_prio_0_packets: {counts: rx_ip_packets}
rx_prio_0_bytes: {counts: rx_ip_bytes}
tx_prio_0_packets: {counts: tx_ip_packets}
tx_prio_0_bytes: {counts: tx_ip_bytes}
rx_prio_3_packets: {counts: "rx_{writes,reads,sends,atomics}"}
rx_prio_3_bytes: {counts: "rx_{write,read,send,atomic}_bytes"}
tx_prio_3_packets: {counts: "tx_{writes,reads,sends,atomics}"}
tx_prio_3_bytes: {counts: "tx_{write,read,send,atomic}_bytes"}
