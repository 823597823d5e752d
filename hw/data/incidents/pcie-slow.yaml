# A card's PCIe link trains at a lower generation
strike:
  - pcie $PCI generation=2
end:
  - pcie $PCI
sees: ["* */$PCI/current_link_*", "* */$PCI/config"]
broken: true
cause: PCIe is slow
source: https://github.com/scitix/sichek/pull/122
