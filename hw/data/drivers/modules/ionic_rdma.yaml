# The kernel module ionic_rdma.
kibibytes: 150
needs: [ionic, ib_uverbs, ib_core]
