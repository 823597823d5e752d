# irdma's hw_counters on an X722. The driver widens them all to 64 bits. Traffic is IPv4.
ip{4,6}{InDiscards,InTruncatedPkts,OutNoRoutes}: 0
tcp{RetransSegs,InOptErrors,InProtoErrors}: 0
rxVlanErrors: 0
ip{4,6}{InOctets,InPkts,InReasmRqd,InMcastPkts,OutOctets,OutPkts,OutSegRqd,OutMcastPkts}: 0
ip4InOctets: {counts: rx_bytes}
ip4InPkts: {counts: rx_packets}
ip4OutOctets: {counts: tx_bytes}
ip4OutPkts: {counts: tx_packets}
tcpInSegs: {counts: rx_packets}
tcpOutSegs: {counts: tx_packets}
iwInRdmaReads: {counts: rx_reads}
iwInRdmaSends: {counts: rx_sends}
iwInRdmaWrites: {counts: rx_writes}
iwOutRdmaReads: {counts: tx_reads}
iwOutRdmaSends: {counts: tx_sends}
iwOutRdmaWrites: {counts: tx_writes}
iwRdma{Bnd,Inv}: 0
ip{4,6}{In,Out}McastOctets: 0
"{Rx,Tx}UDP": 0
