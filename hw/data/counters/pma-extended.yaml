# The basic port counters, with 64 bits for data and packets.
- pma-basic
- port_{xmit,rcv}_{data,packets}: {bits: 64}
