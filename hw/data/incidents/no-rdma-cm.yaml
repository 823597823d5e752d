# The rdma_ucm module is not loaded, so there is no rdma_cm node
strike:
  - fault /dev/infiniband/rdma_cm missing
end:
  - fault /dev/infiniband clear
sees: ["* *rdma_cm*", "* /dev/infiniband"]
victim: all
cause: nodes are absent
source: https://github.com/Mellanox/k8s-rdma-shared-dev-plugin/issues/192
