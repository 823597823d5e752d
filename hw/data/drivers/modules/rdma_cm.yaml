# The kernel module rdma_cm.
kibibytes: 150
needs: [ib_cm, iw_cm, ib_core]
