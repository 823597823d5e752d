# The kernel logs that the slot gives too little power
strike:
  - "log level=warn 'mlx5_core $PCI: mlx5_pcie_event:299:(pid 0): Detected insufficient power on the PCIe slot (27W).'"
sees: ["syslog *", "* /dev/kmsg", "* /syslog"]
driver: mlx5
cause: a line in the log
source: https://github.com/leptonai/gpud/issues/348
