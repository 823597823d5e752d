# A cable between two switches fails
strike: link $TRUNK down
end: link $TRUNK up
sees: ["mad - lid:*"]
link_layer: infiniband
cause: a link between switches is down
source: iblinkinfo(8) of infiniband-diags
