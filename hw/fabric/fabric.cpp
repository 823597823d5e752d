#include "hw/fabric/fabric.h"

namespace hcafs::hw {
namespace {

// What has no cable of its own follows a port that has. A port past 254 cannot be named in a route.
std::vector<PortNumber> cabled_ports(const PciFunction& function) {
  std::vector<PortNumber> ports;
  if (function.role() != Role::kOwn || function.physical()) return ports;
  const DeviceSpec& spec = function.spec();
  for (PortNumber port = spec.first_port(); port < std::min(spec.end_port(), kMaxNodePorts + 1);
       ++port) {
    if (spec.port(port).link_layer == LinkLayer::kInfiniBand) ports.push_back(port);
  }
  return ports;
}

}  // namespace

void Fabric::prepare(const FabricSpec& spec) {
  reactions_ = nullptr;
  spec_ = spec;
  state_ = {};
  wiring_ = spec.wiring ? *spec.wiring : Wiring();
  routes_.forget();
  for (const FabricNode& node : wiring_.nodes) {
    for (const FabricPort& port : node.ports) {
      if (is_unicast(port.lid)) host_.reserve_lid(port.lid, port.lmc);
    }
  }
}

void Fabric::start() {
  reactions_ = host_.world().subscribe([this](const Event& event) { react(event); });
  if (!spec_.is_present) return;
  std::vector<PciFunctionPtr> functions = host_.inventory().adapters();
  // The order that they were plugged in.
  std::sort(functions.begin(), functions.end(),
            [](const auto& one, const auto& other) { return one->id() < other->id(); });
  std::vector<Guid> guids;
  std::optional<Rate> fastest;
  for (const PciFunctionPtr& function : functions) {
    for (const PortNumber number : cabled_ports(*function)) {
      const PortSpec& port = function->spec().port(number);
      if (!fastest && is_unicast(port.sm_lid)) state_.first_manager_lid = port.sm_lid;
      if (!fastest || port.rate.speed > fastest->speed) fastest = port.rate;
      if (number != 0) guids.push_back(function->port_identity(number).guid);
    }
  }
  state_.fastest = fastest.value_or(Rate()).speed;
  if (spec_.tree) {
    bool is_taken = own_lids().ports.contains(manager_lid());
    host_.reserve_lid(manager_lid(), 0);
    wiring_ = make_fat_tree(
        *spec_.tree, guids, fastest.value_or(Rate{4, Speed::kNdr}), host_.world().spec.seed,
        [&] { return std::exchange(is_taken, true) ? host_.take_lid() : manager_lid(); });
  }
  survey();
  for (const PciFunctionPtr& function : functions) attach(function);
  for (const auto& [own, placeholder] : state_.taken_placeholders) follow_far_end(own);
}

void Fabric::survey() {
  std::set<std::uint32_t> near;
  End spare;
  for (End end{0}; end.node < wiring_.nodes.size(); ++end.node) {
    const FabricNode& each = node(end);
    if (each.is_switch() && state_.first_switch == kNoNode) state_.first_switch = end.node;
    for (end.port = 0; end.port <= each.last_port(); ++end.port) {
      const FabricPort& port = wiring_.port(end);
      if (each.is_placeholder && port.peer) {
        state_.placeholders[port.guid] = end;
        near.insert(routes_.switch_of(end));
      }
      if (!each.is_placeholder) index_lid(end);
      if (each.is_switch() && end.port != 0 && !port.peer && !spare) spare = end;
    }
  }
  near.erase(kNoNode);
  for (const std::uint32_t each : near) {
    for (End end{each, 1}; end.port <= node(end).last_port(); ++end.port) {
      if (!wiring_.port(end).peer) state_.free_ports.insert(end);
    }
  }
  if (!state_.free_ports.empty()) spare = *state_.free_ports.rbegin();
  state_.free_ports.erase(spare);
  if (spare) state_.uplinks.push_back(spare);
}

// The switches that are added form a binary tree, since a directed route has 63 hops at most.
End Fabric::take_free_port(Speed speed) {
  if (state_.free_ports.empty()) {
    const Rate rate{4, std::max(speed, state_.fastest)};
    const bool is_first = state_.first_switch == kNoNode;
    const Lid lid = is_first && !find_port(manager_lid()) ? manager_lid() : take_spare_lid();
    const std::uint32_t added = wiring_.add_switch(fmt::format("switch{}", ++state_.added_switches),
                                                   rate.speed, lid, host_.world().spec.seed);
    index_lid({added, 0});
    if (is_first) state_.first_switch = added;
    PortNumber last = wiring_.nodes[added].last_port();
    if (!state_.uplinks.empty()) {
      wiring_.connect({added, last--}, state_.uplinks.front(), rate);
      state_.uplinks.pop_front();
    }
    state_.uplinks.insert(state_.uplinks.end(), {{added, last - 1}, {added, last}});
    for (PortNumber port = 1; port < last - 1; ++port) state_.free_ports.insert({added, port});
    routes_.forget();
  }
  return state_.free_ports.extract(state_.free_ports.begin()).value();
}

void Fabric::attach(const PciFunctionPtr& function) {
  const std::vector<PortNumber> ports = cabled_ports(*function);
  if (ports.empty()) return;
  if (state_.spare_nodes.empty()) {
    state_.spare_nodes.push_back(static_cast<std::uint32_t>(wiring_.nodes.size()));
    wiring_.nodes.emplace_back();
  }
  const std::uint32_t index = state_.node_of[function.get()] = state_.spare_nodes.back();
  state_.spare_nodes.pop_back();
  const DeviceSpec& spec = function->spec();
  wiring_.nodes[index] = {
      .type = spec.node_type,
      .ports = std::vector<FabricPort>(std::max({spec.end_port(), spec.switch_ports + 1, 2U})),
      .function = function};
  for (const PortNumber number : ports) {
    // A switch of ours is joined by its first outer port.
    const End own{index, std::max(number, 1U)};
    const Rate rate = spec.port(number).rate;
    const auto placeholder = state_.placeholders.find(function->port_identity(number).guid);
    const End held =
        placeholder != state_.placeholders.end() ? wiring_.port(placeholder->second).peer : End();
    if (held) {
      state_.taken_placeholders[own] = placeholder->second;
      wiring_.port(placeholder->second).peer = {};
    }
    wiring_.connect(own, held ? held : take_free_port(rate.speed), rate);
    if (number != 0) wiring_.port(wiring_.port(own).peer).link = link(own);
  }
  routes_.forget();
}

void Fabric::detach(const PciFunction& function) {
  const auto entry = state_.node_of.extract(&function);
  if (!entry) return;
  std::vector<End> peers;
  for (End own{entry.mapped(), 1}; own.port <= node(own).last_port(); ++own.port) {
    state_.histories.erase(own);
    state_.waiting.erase(own);
    const FabricPort port = wiring_.port(own);
    if (!port.peer) continue;
    show_far_end(own, LinkState::kDown);
    if (own_port(own) && !own_port(port.peer)) keep_totals(port.peer);
    if (const auto placeholder = state_.taken_placeholders.extract(own)) {
      wiring_.connect(placeholder.mapped(), port.peer, port.best);
      peers.push_back(port.peer);
    } else {
      wiring_.port(port.peer).peer = {};
      state_.waiting.erase(port.peer);
      state_.free_ports.insert(port.peer);
    }
  }
  wiring_.nodes[entry.mapped()] = {.ports = {{}}, .is_placeholder = true};
  state_.spare_nodes.push_back(entry.mapped());
  routes_.forget();
  for (const End peer : peers) follow_far_end(peer);
}

void Fabric::follow_driver(const PciFunction& function, bool has_device) {
  const auto found = state_.node_of.find(&function);
  if (found == state_.node_of.end()) return;
  for (End own{found->second, 1}; own.port <= node(own).last_port(); ++own.port)
    show_far_end(own, has_device ? link(own) : LinkState::kDown);
}

void Fabric::react(const Event& event) {
  if (event.is<event::DeviceAdded, event::DeviceRemoved, event::LidChanged, event::LinkChanged>())
    state_.own_lids.reset();
  if (!spec_.is_present) return;
  if (const auto* change = event.as<event::FunctionChanged>()) {
    if (change->action == event::Action::kRemove) detach(change->function);
    if (change->action != event::Action::kAdd) return;
    attach(std::const_pointer_cast<PciFunction>(change->function.shared_from_this()));
    const auto added = state_.node_of.find(&change->function);
    if (added == state_.node_of.end()) return;
    for (End own{added->second, 1}; own.port <= node(own).last_port(); ++own.port) {
      follow_far_end(own);
      if (const End peer = wiring_.port(own).peer) follow_far_end(peer);
    }
  } else if (const auto* added = event.as<event::DeviceAdded>()) {
    follow_driver(*added->device->function(), true);
  } else if (const auto* removed = event.as<event::DeviceRemoved>()) {
    follow_driver(*removed->device->function(), false);
  } else if (const auto* port = event.as<event::PortChanged>()) {
    if (const auto found = state_.node_of.find(&port->function); found != state_.node_of.end())
      mirror({found->second, port->port}, event);
  }
}

}  // namespace hcafs::hw
