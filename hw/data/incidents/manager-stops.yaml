# The subnet manager stops, and with it the answers of its administrator
strike: sm down
end: sm up
sees: ["mad - lid:*"]
link_layer: infiniband
cause: no subnet manager runs
source: ibqueryerrors(8) of infiniband-diags, which then checks nothing and exits with 0
