# 144 adapters, more than libibumad's fixed table holds
version: 1
devices:
  - {model: connectx-7, count: 144}
