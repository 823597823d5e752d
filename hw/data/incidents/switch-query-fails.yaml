# A switch answers at first, and then fails one query
strike: fault $SWITCH errno=EOPNOTSUPP on=mad after=3 times=1
end: fault $SWITCH clear
sees: ["mad - lid:*"]
link_layer: infiniband
cause: a query fails
source: https://github.com/guilbaults/infiniband-exporter/issues/32
