#include "fs/root/machine.h"

#include <net/if.h>

#include <algorithm>

#include "hw/base/descriptor.h"
#include "hw/base/text.h"

namespace hcafs::fs {

hw::Machine survey_interfaces() {
  // Indexes only grow, and fast where containers come and go. So ours keep far ahead.
  constexpr std::uint32_t kLead = 1'000'000;
  hw::Machine machine;
  std::uint32_t highest = 0;
  if (struct if_nameindex* interfaces = if_nameindex()) {
    for (const auto* each = interfaces; each->if_index != 0; ++each) {
      machine.interfaces.insert(each->if_name);
      highest = std::max(highest, each->if_index);
    }
    if_freenameindex(interfaces);
  }
  if (highest > machine.first_ifindex / 2) machine.first_ifindex += (highest / kLead + 1) * kLead;
  return machine;
}

hw::Machine survey_machine() {
  hw::Machine machine = survey_interfaces();
  for (const std::string& name : names_in("/sys/class/hwmon")) {
    if (const auto number = parse_index(name, "hwmon"))
      machine.first_hwmon = std::max(machine.first_hwmon, *number + 1);
  }
  for (const std::string& name : names_in("/sys/class/pci_bus")) {
    if (const auto bus = hw::parse_pci_address(name + ":00.0"))
      machine.pci_buses.emplace(bus->domain, bus->bus);
  }
  if (const auto modules = read_file("/proc/modules")) machine.modules = *modules;
  return machine;
}

}  // namespace hcafs::fs
