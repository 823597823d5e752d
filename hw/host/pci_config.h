#pragma once

#include <string>

#include "hw/host/host.h"

namespace hcafs::hw {

// A function's configuration space: the header, and the capabilities of its kind of hardware.
std::string pci_config_space(const PciFunction& function);
// Its vital product data, as the `vpd` file has it.
std::string vital_product_data(const PciFunction& function);

// One struct resource of a function.
struct PciResource {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t flags = 0;
};

// Those of its struct pci_dev, the unused ones included.
std::vector<PciResource> pci_resources(const PciFunction& function);

}  // namespace hcafs::hw
