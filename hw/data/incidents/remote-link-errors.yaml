# A failing cable of another host makes symbol errors and loses packets
victim: remote
strike:
  - counter $DEVICE/ports/$NUMBER/counters/symbol_error rate 100/s
  - counter $DEVICE/ports/$NUMBER/counters/port_rcv_errors rate 10/s
end:
  - counter $DEVICE/ports/$NUMBER/counters/symbol_error rate 0/s
  - counter $DEVICE/ports/$NUMBER/counters/port_rcv_errors rate 0/s
broken: true
cause: a link of another host has errors
source: ibqueryerrors(8) of infiniband-diags
