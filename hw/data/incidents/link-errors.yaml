# A failing cable makes symbol errors and loses packets
strike:
  - counter $DEVICE/ports/$NUMBER/counters/symbol_error rate 100/s
  - counter $DEVICE/ports/$NUMBER/counters/port_rcv_errors rate 10/s
end:
  - counter $DEVICE/ports/$NUMBER/counters/symbol_error rate 0/s
  - counter $DEVICE/ports/$NUMBER/counters/port_rcv_errors rate 0/s
link_layer: infiniband
broken: true
cause: a link has errors
source: The port counters of the InfiniBand specification
