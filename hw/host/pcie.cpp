#include "hw/host/pcie.h"

#include <fmt/format.h>

#include <algorithm>

#include "hw/host/adapter.h"

namespace hcafs::hw {
namespace {

std::size_t bridges_above(const PciFunction& function) {
  const PciFunctionPtr& bridge = function.bridge();
  return bridge ? 1 + bridges_above(*bridge) : 0;
}

PcieLink stated_link(const PciFunction& function) {
  const PciSpec& pci = function.spec();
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
  const PciLocation& location = function.location();
  link = within(within(link, stated_link(function)), location.card->trained);
  return location.bridge ? within(link, stated_link(*location.bridge)) : link;
}

}  // namespace

PciRole pci_role(const PciFunction& function) {
  if (!function.is_bridge()) return PciRole::kEndpoint;
  const std::size_t depth = bridges_above(function);
  if (depth == 0) return PciRole::kRootPort;
  const auto below = function.behind();
  const bool leads_to_bridges = below.empty() || below.front()->is_bridge();
  return depth % 2 == 1 && leads_to_bridges ? PciRole::kUpstreamPort : PciRole::kDownstreamPort;
}

PcieLink max_link(const PciFunction& function) {
  // A virtual function has its parent's link capabilities, but no link status.
  if (function.physical()) return max_link(*function.physical());
  const PcieLink stated = stated_link(function);
  if (!function.is_bridge()) return stated.generation != 0 ? stated : PcieLink();
  PcieLink enough{5, 16};
  for (const PciFunctionPtr& child : function.behind()) {
    const PcieLink needed = max_link(*child);
    enough = {std::max(enough.generation, needed.generation), std::max(enough.width, needed.width)};
  }
  return {stated.generation != 0 ? stated.generation : enough.generation,
          stated.width != 0 ? stated.width : enough.width};
}

PcieLink current_link(const PciFunction& function) {
  if (function.is_virtual()) return {};
  const PciRole role = pci_role(function);
  if (role == PciRole::kEndpoint || role == PciRole::kUpstreamPort)
    return through_uplink(max_link(function), function);
  for (const PciFunctionPtr& child : function.behind()) {
    if (child->is_physical()) return current_link(*child);
  }
  return max_link(function);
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
    const PciFunctionPtr& port = lower->bridge();
    const PcieLink link = through_uplink(card, *lower);
    if (megabits_per_second(link) < megabits_per_second(slowest ? slowest->link : card))
      slowest = {link, (port ? *port : *lower).address()};
    // Between the downstream and the upstream port of a switch there is no link.
    lower = port ? port->bridge().get() : nullptr;
  }
  return slowest;
}

std::optional<std::uint64_t> bus_limit(const Adapter& adapter) {
  // Each leg of a bond has its limit already.
  const PciFunctionPtr& function = adapter.underlying_function();
  if (!function || adapter.kind() == AdapterKind::kBond) return std::nullopt;
  const auto slowest = bottleneck(function->physical() ? *function->physical() : *function);
  if (!slowest) return std::nullopt;
  return megabits_per_second(slowest->link) * 1'000'000;
}

PciFunctionPtr root_port_of(const PciFunction& function) {
  PciFunctionPtr top = function.bridge();
  while (top && top->bridge()) top = top->bridge();
  return top;
}

}  // namespace hcafs::hw
