# A cable between two switches trains at one lane
strike: rate $TRUNK 1X
end: rate $TRUNK 4X
sees: ["mad - lid:*"]
link_layer: infiniband
cause: a link between switches is narrow
source: iblinkinfo(8) of infiniband-diags
