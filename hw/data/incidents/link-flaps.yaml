# A link flaps six times, and is up again
strike:
  - link $PORT down
  - link $PORT up
repeat: 6
broken: true
cause: a link flaps
source: Each drop counts in link_downed and carrier_changes, and is logged
