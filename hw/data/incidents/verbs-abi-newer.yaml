# One driver's verbs ABI is newer than its provider knows
strike:
  - fault /sys/class/infiniband_verbs/$UVERBS/abi_version text=99
  - fault $DEVICE errno=EOPNOTSUPP on=verbs
end:
  - fault /sys/class/infiniband_verbs/$UVERBS clear
  - fault $DEVICE clear
sees: ["verbs $DEVICE *", "* */$UVERBS/abi_version"]
cause: a node fails to open
source: https://github.com/k8snetworkplumbingwg/sriov-cni/issues/348
