# A device is listed, but its node may not be opened
strike:
  - fault /dev/infiniband/$UVERBS errno=EPERM on=open
end:
  - fault /dev/infiniband/$UVERBS clear
sees: ["verbs $DEVICE *", "open $DEVICE */$UVERBS"]
cause: a node fails to open
source: https://github.com/hustcat/k8s-rdma-device-plugin/issues/8
