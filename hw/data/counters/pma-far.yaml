# The port counters of the fabric's other nodes, whose agents also give errors in 64 bits.
- pma-full
- symbol_error: {bits: 64}
  link_{error_recovery,downed}: {bits: 64}
  port_rcv_{errors,remote_physical_errors,switch_relay_errors,constraint_errors}: {bits: 64}
  port_xmit_{discards,constraint_errors,wait}: {bits: 64}
  "{local_link_integrity,excessive_buffer_overrun}_errors": {bits: 64}
  VL15_dropped: {bits: 64}
