# An adapter of another host keeps its link, but answers no management datagram
victim: remote
strike: fault $DEVICE hang on=mad
end: fault $DEVICE clear
broken: true
cause: an adapter of another host is silent
source: The link layer of the InfiniBand specification keeps a link up without the management agents of its port
