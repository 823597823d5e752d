# A card's PCIe link trains at four lanes
strike:
  - pcie $PCI width=4
end:
  - pcie $PCI
sees: ["* */$PCI/current_link_*", "* */$PCI/config"]
broken: true
cause: PCIe is slow
source: https://github.com/mej/nhc/pull/90
