# hfi1's hw_counters of a port, on a host of 16 cores, which makes 27 receive contexts.
{ "TxUnVLErr,32": {bits: 32}, "TxInvalLen,32": {bits: 32}, "TxMMLenErr,32": {bits: 32},
  "TxUnderrun,32": {bits: 32}, "TxFlowStall,32": {bits: 32}, "TxDropped,32": {bits: 32},
  "TxHdrErr,32": {bits: 32}, TxPkt: {counts: tx_packets}, TxWords: {counts: tx_bytes, unit: 4},
  TxWait: 0, "TxFlitVL{0..7,15}": 0, TxFlitVL0: {counts: tx_bytes, unit: 8}, "TxPktVL{0..7,15}": 0,
  TxPktVL0: {counts: tx_packets}, "TxWaitVL{0..7,15}": 0, RxPkt: {counts: rx_packets},
  RxWords: {counts: rx_bytes, unit: 4}, "SwLinkDown,32": {counts: link_downs},
  "SwLinkUp,32": {counts: link_ups}, UnknownFrame: 0, "XmitDscd,32": 0, "XmitDscdVl{0..7,15},32": 0,
  XmitCstrErr: 0, RcvCstrErr: 0, LoopPkts: 0, RcResend: 0, RnrNak: {counts: sq_num_rnr},
  OtherNak: 0, RcTimeOut: 0, PktDrop: 0, DmaWait: 0, RcSeqNak: 0, RcDupRew: 0, RdmaSeq: 0,
  Unaligned: 0, SeqNak: 0, RcCrWait: 0, RcAcks: 0, RcQacks: 0, RcDelayComp: 0,
  "RcvHdrOvr{0..26}": 0, }
