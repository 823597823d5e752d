# irdma's hw_counters on an E810, as they move under iWARP.
- irdma-gen1
- RxECNMrkd: 0
  cnp{Handled,Ignored,Sent}: 0
