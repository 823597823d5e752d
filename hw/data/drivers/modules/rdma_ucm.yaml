# The kernel module rdma_ucm.
kibibytes: 36
needs: [rdma_cm, ib_uverbs, ib_core]
