# The port counters that every performance agent has. They stop at their top.
symbol_error: {bits: 16, sticks: true}
link_error_recovery: {bits: 8, sticks: true}
link_downed: {bits: 8, sticks: true, counts: link_downs}
port_rcv_{errors,remote_physical_errors,switch_relay_errors}: {bits: 16, sticks: true}
port_xmit_discards: {bits: 16, sticks: true}
port_{xmit,rcv}_constraint_errors: {bits: 8, sticks: true}
local_link_integrity_errors: {bits: 4, sticks: true}
excessive_buffer_overrun_errors: {bits: 4, sticks: true}
VL15_dropped: {bits: 16, sticks: true}
port_xmit_wait: {bits: 32, sticks: true}
port_xmit_data: {bits: 32, sticks: true, counts: tx_bytes, unit: 4}
port_rcv_data: {bits: 32, sticks: true, counts: rx_bytes, unit: 4}
port_xmit_packets: {bits: 32, sticks: true, counts: tx_packets}
port_rcv_packets: {bits: 32, sticks: true, counts: rx_packets}
