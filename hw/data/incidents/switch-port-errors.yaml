# A cable fails in one direction, so only the switch counts errors
strike: counter $SWITCH/ports/$SOCKET/counters/symbol_error rate 100/s
end: counter $SWITCH/ports/$SOCKET/counters/symbol_error rate 0/s
sees: ["mad - lid:*"]
link_layer: infiniband
cause: a link has errors
source: The port counters of the InfiniBand specification
