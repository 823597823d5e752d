#pragma once

#include <string>
#include <vector>

#include "hw/fabric/fabric.h"
#include "hw/host/host.h"

namespace hcafs::fs {

struct Trouble {
  // A device, a port, a PCI address, a port of another node, or "sm", named as in `events`.
  std::string subject;
  std::string text;
};

// Lists what is wrong with the host or its fabric, and cannot be seen in a port's state or rate.
std::vector<Trouble> troubles_of(const hw::Host& host, const hw::Fabric& fabric);

}  // namespace hcafs::fs
