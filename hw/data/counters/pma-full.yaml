# The extended port counters, with packets split into unicast and multicast.
- pma-extended
- unicast_xmit_packets: {sticks: true, counts: tx_packets}
  unicast_rcv_packets: {sticks: true, counts: rx_packets}
  multicast_{xmit,rcv}_packets: {sticks: true}
