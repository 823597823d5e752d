# A RoCE port has IPv6 GIDs only
strike:
  - address $PORT clear
  - address $PORT add 2001:db8::7
link_layer: ethernet
healthy: true
cause: GIDs are unusual
source: https://github.com/kvcache-ai/Mooncake/issues/1593
