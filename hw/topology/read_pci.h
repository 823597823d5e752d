#pragma once

#include <string>

#include "hw/data/yaml.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

// Applies an address, or the keys of a PCI function, to `pci`.
Status read_pci_keys(PciSpec& pci, const Yaml& value);

// The name of a device or a driver. With `pattern`, one %d may stand for a number.
Status read_name(std::string& name, const Yaml& value, bool pattern = false);

}  // namespace hcafs::hw
