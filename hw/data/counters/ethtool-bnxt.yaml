# ethtool -S of bnxt_en.
"{rx_total_l4_csum_errors,rx_total_resets,rx_total_ring_discards,tx_total_ring_discards}": 0
rx_{total,good,ucast}_frames: {counts: rx_packets}
rx_bytes: {counts: rx_bytes}
rx_{mcast,bcast,pause}_frames: 0
rx_pfc_frames: {counts: "rx_prio{0..7}_pauses"}
rx_pfc_ena_frames_pri{0..7}: {counts: rx_prio%d_pauses}
pfc_pri{0..7}_rx_duration_us: {counts: rx_prio%d_pauses, times: 10}
pfc_pri{0..7}_rx_transitions: {counts: rx_prio%d_pauses}
tx_{total,good,ucast}_frames: {counts: tx_packets}
tx_bytes: {counts: tx_bytes}
tx_{mcast,bcast,pause}_frames: 0
tx_pfc_frames: {counts: "tx_prio{0..7}_pauses"}
tx_pfc_ena_frames_pri{0..7}: {counts: tx_prio%d_pauses}
pfc_pri{0..7}_tx_duration_us: {counts: tx_prio%d_pauses, times: 10}
pfc_pri{0..7}_tx_transitions: {counts: tx_prio%d_pauses}
link_down_events: {counts: link_downs}
"{rx_fcs_err_frames,tx_err,rx_pcs_symbol_err,rx_corrected_bits}": 0
