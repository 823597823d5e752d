# An operator disables the switch port that an adapter is cabled to
strike: link $SWITCH/$SOCKET disabled
end: link $SWITCH/$SOCKET up
link_layer: infiniband
broken: true
cause: a link is down
source: ibportstate(8) of infiniband-diags
