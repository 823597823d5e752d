#pragma once

#include <string>

#include "hw/host/host.h"

namespace hcafs::fs {

// A function's configuration space: the header and a PCI Express capability.
std::string pci_config_space(hw::Host& host, const hw::PciFunction& function);
// The `resource` file.
std::string pci_resources(const hw::PciFunction& function);

}  // namespace hcafs::fs
