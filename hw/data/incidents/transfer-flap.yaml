# A link is down for 100 ms in the middle of a transfer
during: transfer
strike:
  - link $PORT down
lasts: 100ms
end:
  - link $PORT up
cause: a link flaps during a transfer
source: https://github.com/kvcache-ai/Mooncake/issues/3596
