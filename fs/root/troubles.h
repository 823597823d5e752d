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
// Lists the troubles of one adapter and its ports.
std::vector<Trouble> troubles_of(const hw::Adapter& adapter);
// Lists the subnet managers that are down.
std::vector<Trouble> manager_troubles(hw::World& world);
// Lists those subnet managers, and the bad cables that do not end at the host.
std::vector<Trouble> fabric_troubles(const hw::Host& host, const hw::Fabric& fabric);

// These say what is wrong with a link, such as "is down". The text is empty if nothing is.
std::string link_trouble(const hw::Port& port);
std::string cable_trouble(const hw::Fabric& fabric, hw::PortRef end);

}  // namespace hcafs::fs
