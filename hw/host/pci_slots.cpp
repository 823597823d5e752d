#include "hw/host/pci_slots.h"

#include <algorithm>

namespace hcafs::hw {
namespace {

constexpr std::uint32_t kDomainsPerNode = 0x40;
// Slots 1 to 31 of the root bus, eight functions each.
constexpr std::uint32_t kRootSlots = 31;
constexpr std::uint32_t kCardsPerDomain = kRootSlots * 8;

DeviceSpecPtr root_port_spec(int numa_node) {
  auto spec = std::make_shared<DeviceSpec>();
  spec->model = "bridge";
  spec->numa_node = numa_node;
  spec->pci = PciSpec{.vendor = 0x8086,
                      .device = 0x352a,
                      .subsystem_vendor = 0x8086,
                      .class_code = 0x060400,
                      .revision = 4,
                      .driver = "pcieport",
                      .generation = 5};
  return spec;
}

Error address_taken(PciAddress address) {
  return failure(EEXIST, "duplicate PCI address {}", to_string(address));
}

}  // namespace

void PciSlots::reserve(const DeviceSpec& spec) {
  if (!spec.pci || !spec.pci->address) return;
  stated_buses_.emplace(spec.pci->address->domain, spec.pci->address->bus);
}

PciFunctionPtr PciSlots::bridge_at(PciAddress address, PciFunctionPtr above, int numa_node) {
  if (PciFunctionPtr present = inventory_.function(address)) return present;
  DeviceSpecPtr& spec = bridge_specs_[numa_node];
  if (!spec) spec = root_port_spec(numa_node);
  // One that was removed is still in the machine, and counted.
  const bool is_new = users_.try_emplace(address, 0).second;
  if (is_new && above) ++users_.at(above->pci().value().address);
  auto bridge = std::make_shared<PciFunction>(world_, spec, Identity(),
                                              PciLocation{address, std::move(above)});
  occupied_.insert(address);
  inventory_.add_function(bridge);
  return bridge;
}

void PciSlots::rescan_above(PciLocation& location) {
  if (!location.bridge || !location.bridge->is_gone()) return;
  PciLocation above = location.bridge->pci().value();
  rescan_above(above);
  location.bridge = bridge_at(above.address, above.bridge, location.bridge->spec().numa_node);
}

Result<PciLocation> PciSlots::occupy(PciLocation location) {
  if (!occupied_.insert(location.address).second) return address_taken(location.address);
  if (location.bridge) ++users_.at(location.bridge->pci().value().address);
  return location;
}

Result<PciLocation> PciSlots::take_stated(const PciSpec& pci, int numa_node) {
  std::vector<PciAddress> path = pci.bridges;
  path.push_back(pci.address.value());
  for (auto step = path.begin(); step != path.end(); ++step) {
    const bool may_share = step + 1 != path.end() && users_.contains(*step);
    if ((occupied_.contains(*step) && !may_share) || std::find(path.begin(), step, *step) != step) {
      return address_taken(*step);
    }
  }
  PciFunctionPtr above;
  for (const PciAddress address : pci.bridges) above = bridge_at(address, above, numa_node);
  return occupy({path.back(), above});
}

Result<PciLocation> PciSlots::take_free(int numa_node) {
  const int node = std::max(numa_node, 0);
  while (true) {
    const std::uint32_t slot = free_slots_[node].take();
    const std::uint32_t domain =
        kFirstDomain + static_cast<std::uint32_t>(node) * kDomainsPerNode + slot / kCardsPerDomain;
    const std::uint32_t card = slot % kCardsPerDomain;
    const PciAddress port{
        domain, 0, static_cast<std::uint8_t>((card % kRootSlots + 1) << 3 | card / kRootSlots)};
    const PciAddress address{domain, static_cast<std::uint8_t>(card + 1), 0};
    if (stated_buses_.contains({domain, address.bus}) || occupied_.contains(port) ||
        occupied_.contains(address))
      continue;
    slot_of_bridge_[port] = slot;
    return occupy({address, bridge_at(port, nullptr, numa_node)});
  }
}

Result<PciLocation> PciSlots::take(const DeviceSpec& spec, const PciFunction* sibling) {
  if (sibling != nullptr) {
    PciLocation location = sibling->pci().value();
    if ((++location.address.devfn & 7) == 0) return invalid("a card has no function after 7");
    return occupy(std::move(location));
  }
  const PciSpec& pci = spec.pci.value();
  return pci.address ? take_stated(pci, spec.numa_node) : take_free(spec.numa_node);
}

Result<PciLocation> PciSlots::take_virtual(const PciFunctionPtr& physical, std::uint32_t index) {
  PciLocation location = physical->pci().value();
  const std::uint32_t devfn = location.address.devfn + physical->vf_offset() + index;
  location.address.devfn = static_cast<std::uint8_t>(devfn);
  location.physical = physical;
  if (devfn > 0xff || occupied_.contains(location.address)) {
    return failure(ENOMEM, "no room on the bus for virtual function {}", index);
  }
  return occupy(std::move(location));
}

void PciSlots::give_back(const PciLocation& location) {
  occupied_.erase(location.address);
  for (PciFunctionPtr bridge = location.bridge; bridge; bridge = bridge->pci().value().bridge) {
    const PciAddress address = bridge->pci().value().address;
    if (--users_.at(address) > 0) return;
    users_.erase(address);
    occupied_.erase(address);
    if (const PciFunctionPtr present = inventory_.function(address))
      inventory_.remove_function(present);
    if (const auto slot = slot_of_bridge_.extract(address)) {
      free_slots_[std::max(bridge->spec().numa_node, 0)].give_back(slot.mapped());
    }
  }
}

}  // namespace hcafs::hw
