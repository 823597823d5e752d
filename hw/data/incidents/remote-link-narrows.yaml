# A link of another host retrains at one lane of 10 Gb/s
victim: remote
strike:
  - link $PORT down
  - rate $PORT 1X QDR
  - link $PORT up
end:
  - link $PORT down
  - rate $PORT $RATE
  - link $PORT up
broken: true
cause: a link of another host is slow
source: iblinkinfo(8) of infiniband-diags
