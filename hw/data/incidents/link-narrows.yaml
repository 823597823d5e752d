# A link retrains at one lane of 10 Gb/s
strike:
  - link $PORT down
  - rate $PORT 1X QDR
  - link $PORT up
end:
  - link $PORT down
  - rate $PORT $RATE
  - link $PORT up
broken: true
cause: a link is slow
source: A link trains down to the lanes and speed that still work
