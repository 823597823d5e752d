# A switch forwards packets, but its agents are busy, and lose a datagram
strike: fault $SWITCH hang on=mad times=1
end: fault $SWITCH clear
sees: ["mad - lid:*"]
link_layer: infiniband
cause: a switch loses a datagram
source: Management datagrams are unreliable, and VL15 drops them under load; the InfiniBand specification
