# An adapter whose driver has no model here: what the RDMA core shows, and the port counters.
base: ib-core
driver: generic
pci: {driver: generic}
infiniband: {rate: 4X EDR, counters: pma-full}
ethernet: {rate: 4X EDR, gid_table: 32, counters: pma-full}
unknown: {rate: 4X EDR}
variants: {vf: {}}
