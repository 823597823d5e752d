#include "hw/fabric/cabling.h"

#include "hw/fabric/fabric.h"

namespace hcafs::hw {
namespace {

// A virtual function or a hosted adapter uses its parent's cable. A route cannot name a port past
// 254.
std::vector<PortNumber> cabled_ports(const Adapter& adapter) {
  std::vector<PortNumber> ports;
  if (adapter.parent() || adapter.physical()) return ports;
  const DeviceSpec& spec = adapter.spec();
  for (PortNumber port = spec.first_port(); port < std::min(spec.end_port(), kMaxNodePorts + 1);
       ++port) {
    if (spec.port(port).link_layer == LinkLayer::kInfiniBand) ports.push_back(port);
  }
  return ports;
}

}  // namespace

std::uint32_t Cabling::node_of(const Adapter& adapter) const {
  const auto found = node_of_.find(&adapter);
  return found != node_of_.end() ? found->second : kNoNode;
}

std::uint32_t Cabling::first_switch(const std::string& subnet) const {
  const auto found = rooms_.find(subnet);
  return found != rooms_.end() ? found->second.first_switch : kNoNode;
}

void Cabling::start(const FabricSpec& spec, const std::vector<AdapterPtr>& adapters) {
  SubnetManager& manager = fabric_.manager("");
  std::vector<Guid> guids;
  std::optional<Rate> fastest;
  for (const AdapterPtr& adapter : adapters) {
    for (const PortNumber number : cabled_ports(*adapter)) {
      const PortSpec& port = adapter->spec().port(number);
      if (!port.subnet.empty()) continue;
      if (!fastest && is_unicast(port.sm_lid)) manager.start_at(port.sm_lid);
      if (!fastest || port.rate.speed > fastest->speed) fastest = port.rate;
      if (number != 0) guids.push_back(adapter->port(number).identity().guid);
    }
  }
  fastest_ = fastest.value_or(Rate()).speed;
  if (spec.tree) {
    World& world = fabric_.world();
    bool is_taken = !fabric_.lids().host_ports_at(manager.lid()).empty();
    world.lids.reserve(manager.lid(), 0);
    fabric_.wiring() = make_fat_tree(
        *spec.tree, guids, fastest.value_or(Rate{4, Speed::kNdr}), world.seed,
        [&] { return std::exchange(is_taken, true) ? world.lids.take(0) : manager.lid(); });
  }
  survey();
  for (std::uint32_t node = 0;
       (spec.tree || spec.is_generated) && node < fabric_.wiring().nodes.size(); ++node) {
    if (fabric_.node({node}).is_switch()) add_aggregation_node(node);
  }
  // Two ports of the hosts may be cabled to each other, so no link settles until all are attached.
  for (const AdapterPtr& adapter : adapters) attach(adapter);
  for (const auto& [end, placeholder] : taken_placeholders_) settle(end.node);
}

void Cabling::take_over(const std::vector<std::uint32_t>& nodes,
                        const std::vector<AdapterPtr>& adapters) {
  Wiring& wiring = fabric_.wiring();
  for (const std::uint32_t node : nodes) {
    for (PortRef end{node, 1}; end.port <= fabric_.node(end).last_port(); ++end.port) {
      fabric_.lids().remove(end);
      if (wiring.port(end).peer) placeholders_[wiring.port(end).guid] = end;
    }
    wiring.nodes[node].is_placeholder = true;
  }
  for (const AdapterPtr& adapter : adapters) attach(adapter);
  for (const AdapterPtr& adapter : adapters) {
    if (const std::uint32_t node = node_of(*adapter); node != kNoNode) settle(node);
  }
}

void Cabling::survey() {
  const Wiring& wiring = fabric_.wiring();
  std::set<std::uint32_t> near;
  std::map<std::string, PortRef> spares;
  for (PortRef end{0}; end.node < wiring.nodes.size(); ++end.node) {
    const FabricNode& node = fabric_.node(end);
    if (node.is_switch()) rooms_.try_emplace(node.subnet, Room{.first_switch = end.node});
    for (end.port = 0; end.port <= node.last_port(); ++end.port) {
      const FabricPort& port = wiring.port(end);
      if (node.is_placeholder && port.peer) placeholders_[port.guid] = end;
      if ((node.is_placeholder || node.sleeping_host) && port.peer)
        near.insert(fabric_.routes().switch_of(end));
      if (!node.is_placeholder) fabric_.lids().add(end);
      if (node.is_switch() && end.port != 0 && !port.peer) spares.try_emplace(node.subnet, end);
    }
  }
  near.erase(kNoNode);
  for (const std::uint32_t each : near) {
    for (PortRef end{each, 1}; end.port <= fabric_.node(end).last_port(); ++end.port) {
      if (!wiring.port(end).peer) rooms_[fabric_.node(end).subnet].free_ports.insert(end);
    }
  }
  for (const auto& [subnet, first_spare] : spares) {
    Room& room = rooms_[subnet];
    const PortRef spare = room.free_ports.empty() ? first_spare : *room.free_ports.rbegin();
    room.free_ports.erase(spare);
    room.uplinks.push_back(spare);
  }
}

// The LIDs come from a range of their own, so that no other node's LID depends on these nodes.
void Cabling::add_aggregation_node(std::uint32_t switch_node) {
  LidDirectory& lids = fabric_.lids();
  while (aggregation_lid_ > 0 && lids.find_port(aggregation_lid_)) --aggregation_lid_;
  const PortRef end =
      aggregation_lid_ > 0 ? fabric_.wiring().add_aggregation_node(switch_node) : PortRef();
  if (!end) return;
  fabric_.wiring().port(end).lid = aggregation_lid_;
  fabric_.world().lids.reserve(aggregation_lid_, 0);
  lids.add(end);
  fabric_.routes().forget();
}

// The switches that are added form a binary tree, since a directed route has 63 hops at most.
PortRef Cabling::take_free_port(const std::string& subnet, Speed speed) {
  Room& room = rooms_[subnet];
  if (room.free_ports.empty()) {
    LidDirectory& lids = fabric_.lids();
    const Rate rate{4, std::max(speed, fastest_)};
    const Lid manager = fabric_.manager(subnet).lid();
    const bool is_first = room.first_switch == kNoNode;
    const Lid lid = is_first && !lids.find_port(manager) ? manager : lids.take_spare();
    const std::uint32_t added = fabric_.wiring().add_switch(
        fmt::format("switch{}", ++added_switches_), rate.speed, lid, fabric_.world().seed);
    fabric_.wiring().nodes[added].subnet = subnet;
    lids.add({added, 0});
    if (is_first) room.first_switch = added;
    PortNumber last = fabric_.node({added}).last_port();
    if (!room.uplinks.empty()) {
      fabric_.connect({added, last--}, room.uplinks.front(), rate);
      room.uplinks.pop_front();
    }
    room.uplinks.insert(room.uplinks.end(), {{added, last - 1}, {added, last}});
    for (PortNumber port = 1; port < last - 1; ++port) room.free_ports.insert({added, port});
    add_aggregation_node(added);
  }
  return room.free_ports.extract(room.free_ports.begin()).value();
}

void Cabling::attach(const AdapterPtr& adapter) {
  const std::vector<PortNumber> ports = cabled_ports(*adapter);
  if (ports.empty()) return;
  Wiring& wiring = fabric_.wiring();
  if (spare_nodes_.empty()) {
    spare_nodes_.push_back(static_cast<std::uint32_t>(wiring.nodes.size()));
    wiring.nodes.emplace_back();
  }
  const std::uint32_t index = node_of_[adapter.get()] = spare_nodes_.back();
  spare_nodes_.pop_back();
  const DeviceSpec& spec = adapter->spec();
  wiring.nodes[index] = {
      .type = spec.node_type,
      .ports = std::vector<FabricPort>(std::max({spec.end_port(), spec.switch_ports + 1, 2U})),
      .adapter = adapter};

  for (const PortNumber number : ports) {
    Port& port = adapter->port(number);
    wiring.port({index, number}).live = &port;
    port.cable().reaches_manager = [this, end = PortRef{index, number}] {
      return fabric_.manager_of(end).reaches(end);
    };
    // If the adapter is a switch, its first external port has the cable.
    const PortRef end{index, std::max(number, 1U)};
    const auto placeholder = placeholders_.find(port.identity().guid);
    const PortRef held =
        placeholder != placeholders_.end() ? wiring.port(placeholder->second).peer : PortRef();
    if (held) {
      taken_placeholders_[end] = placeholder->second;
      wiring.port(placeholder->second).peer = {};
      // The cable of a fabric file decides the subnet.
      port.cable().subnet = fabric_.node(placeholder->second).subnet;
    }
    fabric_.connect(end, held ? held : take_free_port(port.cable().subnet, port.spec().rate.speed),
                    port.spec().rate);
  }
}

void Cabling::settle(std::uint32_t node) const {
  for (const FabricPort& port : fabric_.node({node}).ports) {
    if (port.live == nullptr) continue;
    port.live->cable().settle();
    if (CableEnd* other = port.live->cable().other_end(*port.live)) other->follow_link();
  }
}

void Cabling::plug(const AdapterPtr& adapter) {
  attach(adapter);
  if (const std::uint32_t node = node_of(*adapter); node != kNoNode) settle(node);
}

void Cabling::unplug(const Adapter& adapter) {
  const auto entry = node_of_.extract(&adapter);
  if (!entry) return;
  Wiring& wiring = fabric_.wiring();
  std::vector<PortRef> peers;
  for (PortRef end{entry.mapped(), 1}; end.port <= fabric_.node(end).last_port(); ++end.port) {
    const FabricPort port = wiring.port(end);
    if (!port.peer) continue;
    fabric_.disconnect(end);
    peers.push_back(port.peer);
    if (const auto placeholder = taken_placeholders_.extract(end)) {
      fabric_.connect(port.peer, placeholder.mapped(), port.rate);
    } else {
      rooms_[fabric_.node(port.peer).subnet].free_ports.insert(port.peer);
    }
  }
  fabric_.clear_node(entry.mapped());
  spare_nodes_.push_back(entry.mapped());
  for (const PortRef peer : peers) wiring.port(peer).live->cable().settle();
}

}  // namespace hcafs::hw
