#include "hw/host/pci_slots.h"

#include <algorithm>

#include "hw/host/host.h"

namespace hcafs::hw {
namespace {

constexpr std::uint32_t kDomainsPerNode = 0x40;
// Slots 1 to 31 of the root bus, eight functions each.
constexpr std::uint32_t kRootSlots = 31;
constexpr std::uint32_t kCardsPerDomain = kRootSlots * 8;

// By default a bridge is an Intel root port, or a port of a Broadcom PEX89000 switch.
std::shared_ptr<const PciSpec> bridge_spec(PciSpec pci, bool is_root) {
  if (pci.vendor == 0) {
    pci.vendor = pci.subsystem_vendor = is_root ? 0x8086 : 0x1000;
    pci.revision = is_root ? 4 : 0xb0;
  }
  if (pci.device == 0) pci.device = is_root ? kRootPortId : kSwitchPortId;
  return std::make_shared<PciSpec>(std::move(pci));
}

std::shared_ptr<const PciSpec> plain_bridge_spec(bool is_root) {
  static const auto root_port = bridge_spec(plain_bridge(), true);
  static const auto switch_port = bridge_spec(plain_bridge(), false);
  return is_root ? root_port : switch_port;
}

Error address_taken(PciAddress address) {
  return failure(EEXIST, "duplicate PCI address {}", to_string(address));
}

}  // namespace

void PciSlots::reserve(const DeviceSpec& spec) {
  if (!spec.pci || !spec.pci->address) return;
  stated_buses_.emplace(spec.pci->address->domain, spec.pci->address->bus);
  note_bridges(*spec.pci);
}

void PciSlots::note_bridges(const PciSpec& pci) {
  for (const PciSpec& bridge : pci.bridges) {
    const PciAddress address = bridge.address.value();
    if (bridge.is_described) described_bridges_.try_emplace(address, bridge);
    if (address.domain == host_.spec().pci_domain)
      stated_buses_.emplace(address.domain, address.bus);
  }
}

std::shared_ptr<Card> PciSlots::card_at(PciAddress address, const PciSpec& pci,
                                        std::optional<int> temperature) {
  std::weak_ptr<Card>& known = cards_[address.with_function(0)];
  std::shared_ptr<Card> card = known.lock();
  if (!card) known = card = std::make_shared<Card>();
  if (pci.trained != PcieLink()) card->trained = pci.trained;
  if (temperature) card->temperature = card->highest_temperature = *temperature;
  return card;
}

PciFunctionPtr PciSlots::bridge_at(PciAddress address, std::uint8_t secondary_bus,
                                   PciFunctionPtr above, int numa_node) {
  if (PciFunctionPtr present = host_.pci_bus().find(address)) return present;
  const auto described = described_bridges_.find(address);
  const auto spec = described == described_bridges_.end() ? plain_bridge_spec(!above)
                                                          : bridge_spec(described->second, !above);
  // A bridge that was removed is still in the machine, and has been counted already.
  const bool is_new = users_.try_emplace(address, 0).second;
  if (is_new && above) ++users_.at(above->address());
  auto bridge = std::make_shared<PciFunction>(
      host_, spec, numa_node,
      PciLocation{address, std::move(above), nullptr, std::make_shared<Card>(Card{spec->trained}),
                  secondary_bus});
  occupied_.insert(address);
  host_.pci_bus().add(bridge);
  return bridge;
}

void PciSlots::rescan_above(PciLocation& location) {
  if (!location.bridge || !location.bridge->is_gone()) return;
  PciLocation above = location.bridge->location();
  rescan_above(above);
  location.bridge =
      bridge_at(above.address, above.secondary_bus, above.bridge, location.bridge->numa_node());
}

Result<PciLocation> PciSlots::occupy(PciLocation location) {
  if (!occupied_.insert(location.address).second) return address_taken(location.address);
  if (location.bridge) ++users_.at(location.bridge->address());
  return location;
}

Result<PciLocation> PciSlots::take_stated(const PciSpec& pci, int numa_node) {
  std::vector<PciAddress> path;
  path.reserve(pci.bridges.size() + 1);
  for (const PciSpec& bridge : pci.bridges) path.push_back(bridge.address.value());
  path.push_back(pci.address.value());
  for (auto step = path.begin(); step != path.end(); ++step) {
    const bool may_share = step + 1 != path.end() && users_.contains(*step);
    if ((occupied_.contains(*step) && !may_share) || std::find(path.begin(), step, *step) != step) {
      return address_taken(*step);
    }
  }
  PciFunctionPtr above;
  note_bridges(pci);
  for (std::size_t at = 0; at + 1 < path.size(); ++at)
    above = bridge_at(path[at], path[at + 1].bus, above, numa_node);
  return occupy({path.back(), above});
}

// As on a Xeon, each card takes two buses: a root bus for its port, and the next for itself.
std::optional<std::pair<PciAddress, PciAddress>> PciSlots::free_in_domain(
    std::uint32_t domain) const {
  constexpr unsigned kFirstRoot = 0x59;
  const auto is_free = [&](std::uint8_t bus) {
    return !stated_buses_.contains({domain, bus}) &&
           !host_.spec().machine.pci_buses.contains({domain, bus});
  };
  for (unsigned step = 0; step < 0x100; step += 2) {
    const auto root = static_cast<std::uint8_t>(kFirstRoot + step);
    const PciAddress port{domain, root, 1 << 3};
    const PciAddress card{domain, static_cast<std::uint8_t>(root + 1), 0};
    if (card.bus != 0 && is_free(port.bus) && is_free(card.bus) && !occupied_.contains(port) &&
        !occupied_.contains(card))
      return std::pair(port, card);
  }
  return std::nullopt;
}

Result<PciLocation> PciSlots::take_free(const PciSpec& pci, int numa_node) {
  const auto place = [&](PciAddress port, PciAddress address) {
    if (!pci.bridges.empty()) described_bridges_[port] = pci.bridges.front();
    return occupy({address, bridge_at(port, address.bus, nullptr, numa_node)});
  };
  if (const auto found =
          host_.spec().pci_domain ? free_in_domain(*host_.spec().pci_domain) : std::nullopt)
    return place(found->first, found->second);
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
    return place(port, address);
  }
}

Result<PciLocation> PciSlots::take(const DeviceSpec& spec, const PciFunction* sibling) {
  if (sibling != nullptr) {
    PciLocation location = sibling->location();
    if ((++location.address.devfn & 7) == 0) return invalid("a card has no function after 7");
    return occupy(std::move(location));
  }
  const PciSpec& pci = spec.pci.value();
  PciLocation location =
      TRY(pci.address ? take_stated(pci, spec.numa_node) : take_free(pci, spec.numa_node));
  location.card = card_at(location.address, pci, spec.temperature);
  return location;
}

Result<PciLocation> PciSlots::take_virtual(const PciFunctionPtr& physical, std::uint32_t index) {
  PciLocation location = physical->location();
  const std::uint32_t devfn = location.address.devfn + physical->sriov().offset() + index;
  location.address.devfn = static_cast<std::uint8_t>(devfn);
  location.physical = physical;
  if (devfn > 0xff || occupied_.contains(location.address)) {
    return failure(ENOMEM, "no room on the bus for virtual function {}", index);
  }
  return occupy(std::move(location));
}

void PciSlots::give_back(const PciLocation& location) {
  occupied_.erase(location.address);
  // Open files may keep the card alive, and the next card at this address must not inherit its
  // state.
  cards_.erase(location.address);
  for (PciFunctionPtr bridge = location.bridge; bridge; bridge = bridge->bridge()) {
    const PciAddress address = bridge->address();
    if (--users_.at(address) > 0) return;
    users_.erase(address);
    described_bridges_.erase(address);
    occupied_.erase(address);
    if (const PciFunctionPtr present = host_.pci_bus().find(address))
      host_.pci_bus().remove(present);
    if (const auto slot = slot_of_bridge_.extract(address)) {
      free_slots_[std::max(bridge->numa_node(), 0)].give_back(slot.mapped());
    }
  }
}

}  // namespace hcafs::hw
