# The stats directory of a port that has ib_stats.
p1: {counts: diagnostic_events}
