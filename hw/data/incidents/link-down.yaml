# A link goes down: Polling with its old LID on InfiniBand, Disabled on Ethernet
strike:
  - link $PORT down
end:
  - link $PORT up
broken: true
cause: a link is down
source: https://github.com/leptonai/gpud/pull/482
