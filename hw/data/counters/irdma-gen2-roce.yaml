# irdma's hw_counters on an E810, as they move under RoCE: UDP in place of TCP.
- irdma-gen2
- tcp{In,Out}Segs: {counts: []}
  RxUDP: {counts: rx_packets}
  TxUDP: {counts: tx_packets}
