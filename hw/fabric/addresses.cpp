#include "hw/fabric/fabric.h"

namespace hcafs::hw {

std::optional<PortControl> Fabric::own_port(End end) const {
  const PciFunctionPtr& function = end ? node(end).function : nullptr;
  if (!function || !function->spec().has_port(end.port)) return std::nullopt;
  return PortControl(function, end.port);
}

Place Fabric::place_of(const DevicePort& port) const {
  std::pair root(port.device->function(), port.number);
  while (root.first->followed(root.second).first) root = root.first->followed(root.second);
  const auto found = state_.node_of.find(root.first.get());
  if (found == state_.node_of.end() || root.second > kMaxNodePorts) return {{}, port};
  return {{found->second, root.second}, port};
}

Place Fabric::place_of(End end) const {
  const auto own = own_port(end);
  return own ? Place{end, {own->function()->device(), end.port}} : Place{end, {}};
}

std::optional<Place> Fabric::sibling(const Place& place, PortNumber port) const {
  if (place.own.device && place.own.device->spec().has_port(port))
    return place_of(DevicePort{place.own.device, port});
  if (!place.end || port > node(place.end).last_port() ||
      (!node(place.end).is_switch() && (port == 0 || place.own.device)))
    return std::nullopt;
  return place_of(End{place.end.node, port});
}

void Fabric::index_lid(End end) {
  const FabricPort& port = wiring_.port(end);
  for (const Lid lid : lids_of(port.lid, port.lmc)) {
    if (lid >= state_.by_lid.size()) state_.by_lid.resize(lid + 1U);
    state_.by_lid[lid] = end;
  }
}

// From the top, so that our ports get the LIDs that they would have with no fabric.
Lid Fabric::take_spare_lid() {
  while (state_.spare_lid > 0 && find_port(state_.spare_lid)) --state_.spare_lid;
  if (state_.spare_lid != 0) host_.reserve_lid(state_.spare_lid, 0);
  return state_.spare_lid;
}

const Fabric::OwnLids& Fabric::own_lids() {
  if (state_.own_lids) return *state_.own_lids;
  OwnLids& lids = state_.own_lids.emplace(OwnLids{});
  for (const DevicePtr& device : host_.inventory().devices()) {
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

std::span<const DevicePort> Fabric::own_ports_at(Lid lid) {
  const auto found = own_lids().ports.find(lid);
  return found != own_lids().ports.end() ? found->second : std::span<const DevicePort>();
}

std::optional<Place> Fabric::find_port(Lid lid) {
  const auto own = own_ports_at(lid);
  for (const DevicePort& port : own) {
    if (port.status().link == LinkState::kUp) return place_of(port);
  }
  if (!own.empty()) return place_of(own.front());
  if (lid < state_.by_lid.size() && state_.by_lid[lid]) return Place{state_.by_lid[lid], {}};
  return std::nullopt;
}

std::optional<Place> Fabric::find(Lid lid) {
  if (auto found = find_port(lid)) return found;
  if (!is_unicast(lid) || state_.first_switch == kNoNode || !manager_lids().contains(lid))
    return std::nullopt;
  return Place{{state_.first_switch, 0}, {}};
}

Lid Fabric::lid(End end) const {
  const End addressed = wiring_.addressed(end);
  const auto own = own_port(addressed);
  return own ? own->function()->status(addressed.port).lid : wiring_.port(addressed).lid;
}

Lid Fabric::highest_lid() {
  return std::max({static_cast<Lid>(std::max<std::size_t>(state_.by_lid.size(), 1) - 1),
                   own_lids().highest, manager_lid()});
}

std::string Fabric::name(End end) const {
  return is_unicast(lid(end)) ? fmt::format("lid:{}", lid(end)) : as_word(node(end).description);
}

bool Fabric::reaches(const Place& from, const Place& to, LinkState least) {
  const auto is_up = [&](const Place& place) {
    if (!place.own.device) return link(place.end) >= least;
    return place.own.transport() == Transport::kInfiniBand && place.own.status().link >= least &&
           (!place.end || link(place.end) >= least);
  };
  // With no fabric, our own ports still reach each other.
  return is_up(from) && is_up(to) &&
         (!from.end || !to.end || routes_.joins(from.end, to.end, least));
}

}  // namespace hcafs::hw
