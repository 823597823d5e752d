# A link retrains at one lane and the lowest speed
strike:
  - rate $PORT 1X SDR
end:
  - rate $PORT $RATE
broken: true
cause: a link is slow
source: A link trains down to the lanes and speed that still work
