# The kernel module rdma_rxe.
kibibytes: 200
needs: [ib_uverbs, ib_core]
