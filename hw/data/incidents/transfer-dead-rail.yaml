# A link goes down in the middle of a transfer, and stays down
during: transfer
strike:
  - link $PORT down
broken: true
cause: a link goes down during a transfer
source: https://github.com/kvcache-ai/Mooncake/issues/3523
