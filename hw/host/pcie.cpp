#include "hw/host/pcie.h"

#include <fmt/format.h>

#include <algorithm>

namespace hcafs::hw {
namespace {

std::size_t bridges_above(const PciFunction& function) {
  const PciFunctionPtr& bridge = function.pci().value().bridge;
  return bridge ? 1 + bridges_above(*bridge) : 0;
}

PcieLink stated_link(const PciFunction& function) {
  const PciSpec& pci = function.spec().pci.value();
  return {pci.generation, pci.width};
}

PcieLink within(PcieLink link, PcieLink limit) {
  const auto lesser = [](std::uint8_t value, std::uint8_t most) {
    return most != 0 ? std::min(value, most) : value;
  };
  return {lesser(link.generation, limit.generation), lesser(link.width, limit.width)};
}

// What is left of `link` on the link above `function`.
PcieLink through_uplink(PcieLink link, const PciFunction& function) {
  const PciLocation& location = function.pci().value();
  link = within(within(link, stated_link(function)), location.card->get().trained);
  return location.bridge ? within(link, stated_link(*location.bridge)) : link;
}

}  // namespace

PciRole pci_role(const Inventory& inventory, const PciFunction& function) {
  if (!function.spec().ports.empty()) return PciRole::kEndpoint;
  const std::size_t depth = bridges_above(function);
  if (depth == 0) return PciRole::kRootPort;
  const auto below = inventory.behind(function.pci().value().address);
  const bool leads_to_bridges = below.empty() || below.front()->spec().ports.empty();
  return depth % 2 == 1 && leads_to_bridges ? PciRole::kUpstreamPort : PciRole::kDownstreamPort;
}

PcieLink max_link(const Inventory& inventory, const PciFunction& function) {
  const PcieLink stated = stated_link(function);
  if (!function.spec().ports.empty()) return stated.generation != 0 ? stated : PcieLink();
  PcieLink enough{5, 16};
  for (const PciFunctionPtr& child : inventory.behind(function.pci().value().address)) {
    const PcieLink needed = max_link(inventory, *child);
    enough = {std::max(enough.generation, needed.generation), std::max(enough.width, needed.width)};
  }
  return {stated.generation != 0 ? stated.generation : enough.generation,
          stated.width != 0 ? stated.width : enough.width};
}

PcieLink current_link(const Inventory& inventory, const PciFunction& function) {
  const PciRole role = pci_role(inventory, function);
  if (role == PciRole::kEndpoint || role == PciRole::kUpstreamPort)
    return through_uplink(max_link(inventory, function), function);
  for (const PciFunctionPtr& child : inventory.behind(function.pci().value().address)) {
    if (child->is_physical()) return current_link(inventory, *child);
  }
  return max_link(inventory, function);
}

std::string speed_name(PcieLink link) {
  constexpr std::string_view kTransfers[] = {"2.5", "5.0", "8.0", "16.0", "32.0", "64.0"};
  return link.generation == 0 ? "Unknown"
                              : fmt::format("{} GT/s PCIe", kTransfers[link.generation - 1]);
}

std::uint64_t megabits_per_second(PcieLink link) {
  // Of one lane, less the line code, as PCIE_SPEED2MBS_ENC.
  constexpr std::uint64_t kLane[] = {0, 2000, 4000, 7876, 15753, 31507, 64000};
  return kLane[link.generation] * link.width;
}

std::optional<Bottleneck> bottleneck(const PciFunction& function) {
  if (!function.is_physical()) return std::nullopt;
  const PcieLink card = stated_link(function);
  std::optional<Bottleneck> slowest;
  for (const PciFunction* lower = &function; lower != nullptr;) {
    const PciFunctionPtr& port = lower->pci().value().bridge;
    const PcieLink link = through_uplink(card, *lower);
    if (megabits_per_second(link) < megabits_per_second(slowest ? slowest->link : card))
      slowest = {link, (port ? *port : *lower).pci().value().address};
    // Between the downstream and the upstream port of a switch there is no link.
    lower = port ? port->pci().value().bridge.get() : nullptr;
  }
  return slowest;
}

std::optional<std::uint64_t> bus_limit(const PciFunction& function) {
  // Each leg of a bond has its limit already.
  if (function.role() == Role::kBond) return std::nullopt;
  const PciFunction& hosting = function.hosting_function();
  const auto slowest = bottleneck(hosting.physical() ? *hosting.physical() : hosting);
  if (!slowest) return std::nullopt;
  return megabits_per_second(slowest->link) * 1'000'000;
}

PciFunctionPtr root_port_of(const PciFunction& function) {
  PciFunctionPtr top = function.pci().value().bridge;
  while (top && top->pci().value().bridge) top = top->pci().value().bridge;
  return top;
}

}  // namespace hcafs::hw
