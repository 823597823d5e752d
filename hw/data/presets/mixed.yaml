# One of each kind of adapter, each at a tenth of line rate
version: 1
devices:
  - model: connectx-3
  - model: connectx-5
  - model: connectx-6
  - model: connectx-6dx
    ports: [{addresses: [192.0.2.10]}]
  - model: connectx-7
  - model: connectx-8
  - model: e810
    ports: [{addresses: [192.0.2.11]}]
  - model: x722
  - model: opa100
  - model: efa
  - model: bnxt
    ports: [{addresses: [192.0.2.12]}]
  - model: rxe
    ports: [{addresses: [192.0.2.13]}]
  - model: switch
setup:
  - traffic */* tx=10% rx=10%
