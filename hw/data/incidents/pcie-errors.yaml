# Correctable PCIe errors are counted and logged
strike:
  - aer $PCI BadTLP count=100
sees: ["* */$PCI/aer_*", "syslog *", "* /dev/kmsg", "* /syslog"]
cause: PCIe has errors
source: https://github.com/prometheus/procfs/pull/686
