# Pause frames take most of the throughput, with no drops
strike:
  - pause $PORT rx=90000/s
end:
  - pause $PORT rx=0/s
link_layer: ethernet
cause: a link is slow
source: https://github.com/NVIDIA/daqiri/issues/250
