#include "hw/fabric/lid_directory.h"

#include "hw/fabric/fabric.h"

namespace hcafs::hw {

void LidDirectory::add(PortRef end) {
  const FabricPort& port = fabric_.wiring().port(end);
  for (const Lid each : lids_of(port.lid, port.lmc)) {
    if (each >= remote_.size()) remote_.resize(each + 1U);
    remote_[each] = end;
  }
}

// Spare LIDs come from the top, so the hosts' ports get the LIDs that they would have with no
// fabric.
Lid LidDirectory::take_spare() {
  while (spare_ > 0 && find_port(spare_)) --spare_;
  if (spare_ != 0) fabric_.world().lids.reserve(spare_, 0);
  return spare_;
}

void LidDirectory::assign_if_missing(PortRef end) {
  if (fabric_.node(end).adapter || is_unicast(lid(end))) return;
  const PortRef addressed = fabric_.wiring().addressed(end);
  const Lid spare = take_spare();
  FabricPort& port = fabric_.wiring().port(addressed);
  port.lid = spare;
  port.lmc = 0;
  add(addressed);
}

const LidDirectory::HostLids& LidDirectory::host_lids() {
  if (host_lids_) return *host_lids_;
  HostLids& lids = host_lids_.emplace(HostLids{});
  for (const DevicePtr& device : fabric_.host_devices()) {
    for (const auto& [number, mad_node] : device->numbers().mad) {
      const DevicePort port{device, number};
      if (port.transport() != Transport::kInfiniBand) continue;
      lids.managers.insert(port.spec().sm_lid);
      for (const Lid each : lids_of(port.status().lid, port.spec().lid_mask_count)) {
        lids.ports[each].push_back(port);
        lids.highest = std::max(lids.highest, each);
      }
    }
  }
  return lids;
}

std::span<const DevicePort> LidDirectory::host_ports_at(Lid lid) {
  const auto found = host_lids().ports.find(lid);
  return found != host_lids().ports.end() ? found->second : std::span<const DevicePort>();
}

std::optional<MadTarget> LidDirectory::find_port(Lid lid) {
  const auto of_hosts = host_ports_at(lid);
  for (const DevicePort& port : of_hosts) {
    if (port.status().link == LinkState::kUp) return fabric_.target_of(port);
  }
  if (!of_hosts.empty()) return fabric_.target_of(of_hosts.front());
  if (lid < remote_.size() && remote_[lid]) return MadTarget{remote_[lid], {}};
  return std::nullopt;
}

std::optional<MadTarget> LidDirectory::find(Lid lid) {
  if (auto found = find_port(lid)) return found;
  const std::uint32_t first_switch = fabric_.cabling().first_switch();
  if (!is_unicast(lid) || first_switch == kNoNode || !fabric_.manager().lids().contains(lid))
    return std::nullopt;
  return MadTarget{{first_switch, 0}, {}};
}

Lid LidDirectory::lid(PortRef end) const {
  const PortRef addressed = fabric_.wiring().addressed(end);
  const Port* port = fabric_.host_port(addressed);
  return port != nullptr ? port->status().lid : fabric_.wiring().port(addressed).lid;
}

Lid LidDirectory::highest() {
  return std::max({static_cast<Lid>(std::max<std::size_t>(remote_.size(), 1) - 1),
                   host_lids().highest, fabric_.manager().lid()});
}

std::string LidDirectory::name(PortRef end) const {
  return is_unicast(lid(end)) ? fmt::format("lid:{}", lid(end))
                              : as_word(fabric_.node(end).description);
}

}  // namespace hcafs::hw
