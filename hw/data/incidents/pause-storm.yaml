# Priority flow control pauses take most of the throughput, with no drops
strike:
  - pause $PORT rx=90000/s
end:
  - pause $PORT rx=0/s
link_layer: ethernet
cause: a link is slow
source: A congested switch sends IEEE 802.1Qbb pause frames, which count in rx_prio3_pause
