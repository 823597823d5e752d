#include "hw/fabric/lid_directory.h"

#include "hw/fabric/fabric.h"

namespace hcafs::hw {

void LidDirectory::add(PortRef end) { set_remote(end, end); }

void LidDirectory::remove(PortRef end) { set_remote(end, {}); }

void LidDirectory::set_remote(PortRef end, PortRef value) {
  const FabricPort& port = fabric_.wiring().port(end);
  for (const Lid each : lids_of(port.lid, port.lmc)) {
    if (each >= remote_.size()) remote_.resize(each + 1U);
    remote_[each] = value;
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

void LidDirectory::forget_ports_of(Host& host) {
  Listed& listed = listed_[&host];
  if (listed.is_stale) return;
  for (const Lid lid : listed.lids) {
    const auto ports = host_ports_.find(lid);
    if (ports == host_ports_.end()) continue;
    std::erase_if(ports->second,
                  [&](const DevicePort& port) { return &port.device->adapter()->host() == &host; });
    if (ports->second.empty()) host_ports_.erase(ports);
  }
  for (const Lid lid : listed.managers) {
    if (--managers_.at(lid) == 0) managers_.erase(lid);
  }
  listed = {.is_stale = true};
  stale_.push_back(&host);
}

void LidDirectory::refresh() {
  for (Host* host : std::exchange(stale_, {})) {
    Listed& listed = listed_[host] = {};
    for (const DevicePtr& device : host->inventory().devices()) {
      for (const auto& [number, mad_node] : device->numbers().mad) {
        const DevicePort port{device, number};
        if (port.transport() != Transport::kInfiniBand) continue;
        if (port.port().cable().subnet.empty())
          ++managers_[listed.managers.emplace_back(port.spec().sm_lid)];
        for (const Lid each : lids_of(port.status().lid, port.spec().lid_mask_count))
          host_ports_[listed.lids.emplace_back(each)].push_back(port);
      }
    }
  }
}

const std::map<Lid, std::size_t>& LidDirectory::stated_manager_lids() {
  refresh();
  return managers_;
}

std::span<const DevicePort> LidDirectory::host_ports_at(Lid lid) {
  refresh();
  const auto found = host_ports_.find(lid);
  return found != host_ports_.end() ? found->second : std::span<const DevicePort>();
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
  if (!is_unicast(lid)) return std::nullopt;
  for (const std::string& subnet : fabric_.world().subnets()) {
    const std::uint32_t first_switch = fabric_.cabling().first_switch(subnet);
    if (first_switch != kNoNode && fabric_.manager(subnet).has_lid(lid))
      return MadTarget{{first_switch, 0}, {}};
  }
  return std::nullopt;
}

Lid LidDirectory::lid(PortRef end) const {
  const PortRef addressed = fabric_.wiring().addressed(end);
  const Port* port = fabric_.host_port(addressed);
  return port != nullptr ? port->status().lid : fabric_.wiring().port(addressed).lid;
}

Lid LidDirectory::highest() {
  refresh();
  return std::max({static_cast<Lid>(std::max<std::size_t>(remote_.size(), 1) - 1),
                   host_ports_.empty() ? Lid{0} : host_ports_.rbegin()->first,
                   fabric_.manager("").lid()});
}

std::string LidDirectory::name(PortRef end) const {
  return is_unicast(lid(end)) ? fmt::format("lid:{}", lid(end))
                              : as_word(fabric_.node(end).description);
}

}  // namespace hcafs::hw
