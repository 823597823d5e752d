#include "fs/root/machine.h"

#include <net/if.h>

#include <algorithm>

#include "hw/os/descriptor.h"
#include "hw/util/text.h"

namespace hcafs::fs {

namespace {

// The kernel gives each new link the next index, and does not say how far it has counted. So the
// simulated indexes lie further ahead than any machine gets by making and deleting links.
constexpr std::uint32_t kIndexLead = 100'000'000;

void survey_interfaces(hw::Machine& machine) {
  std::uint32_t highest = 0;
  if (struct if_nameindex* interfaces = if_nameindex()) {
    for (const auto* each = interfaces; each->if_index != 0; ++each) {
      machine.interfaces.insert(each->if_name);
      highest = std::max(highest, each->if_index);
    }
    if_freenameindex(interfaces);
  }
  while (machine.first_ifindex < kIndexLead * 20 &&
         highest + kIndexLead / 2 > machine.first_ifindex)
    machine.first_ifindex += kIndexLead;
}

}  // namespace

hw::Machine survey_machine(bool shares_network) {
  hw::Machine machine{.first_ifindex = kIndexLead + 1, .shares_network = shares_network};
  if (shares_network) survey_interfaces(machine);
  for (const std::string& name : names_in("/sys/class/hwmon")) {
    if (const auto number = parse_index(name, "hwmon"))
      machine.first_hwmon = std::max(machine.first_hwmon, *number + 1);
  }
  // A script that sets the affinity of a simulated interrupt must not hit a real one. The kernel
  // may allocate more of them later.
  constexpr std::uint32_t kIrqLead = 4096;
  for (const std::string& name : names_in("/proc/irq")) {
    if (const auto number = parse_index(name))
      machine.first_irq = std::max(machine.first_irq, (*number / kIrqLead + 2) * kIrqLead);
  }
  for (const std::string& name : names_in("/sys/class/pci_bus")) {
    if (const auto bus = hw::parse_pci_address(name + ":00.0"))
      machine.pci_buses.emplace(bus->domain, bus->bus);
  }
  if (const auto modules = read_file("/proc/modules")) machine.modules = *modules;
  return machine;
}

}  // namespace hcafs::fs
