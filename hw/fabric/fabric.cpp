#include "hw/fabric/fabric.h"

#include <algorithm>

#include "hw/fabric/port_history.h"

namespace hcafs::hw {

void Fabric::prepare(const FabricSpec& spec) {
  reactions_ = nullptr;
  spec_ = spec;
  remote_ports_.clear();
  parts_ = std::make_unique<Parts>(Parts{Cabling(*this), LidDirectory(*this), Streams(*this)});
  hosts_.clear();
  is_enrolled_.clear();
  wiring_ = spec.wiring ? *spec.wiring : Wiring();
  routes_.forget();
  for (const auto& [subnet, lid] : spec.managers) {
    if (!subnet.empty()) world_.add_subnet(subnet, lid);
    manager(subnet).start_at(lid);
  }
  for (const FabricNode& node : wiring_.nodes) {
    for (const FabricPort& port : node.ports) world_.lids.reserve(port.lid, port.lmc);
  }
}

std::vector<AdapterPtr> Fabric::enrol(Host& host) {
  hosts_.push_back(&host);
  is_enrolled_.insert(&host);
  lids().forget_ports_of(host);
  std::vector<AdapterPtr> adapters = host.adapters();
  std::sort(adapters.begin(), adapters.end(),
            [](const auto& one, const auto& other) { return one->id() < other->id(); });
  return adapters;
}

void Fabric::start(Host* first) {
  reactions_ = world_.subscribe([this](const Event& event) { react(event); });
  const std::vector<AdapterPtr> adapters =
      first != nullptr ? enrol(*first) : std::vector<AdapterPtr>();
  if (is_present()) parts_->cabling.start(spec_, adapters);
}

void Fabric::add_host(Host& host, const std::vector<std::uint32_t>& nodes) {
  const std::vector<AdapterPtr> adapters = enrol(host);
  if (!is_present()) return;
  std::vector<PortHistory> histories;
  for (const std::uint32_t node : nodes) {
    for (PortRef end{node, 1}; end.port <= this->node(end).last_port(); ++end.port) {
      if (const FabricPort& row = wiring_.port(end); row.live != nullptr && row.peer)
        histories.emplace_back(*this, end);
    }
  }
  parts_->cabling.take_over(nodes, adapters);
  for (const PortHistory& history : histories) history.hand_on();
}

bool Fabric::wake(PortRef end) {
  const auto host = end ? std::exchange(wiring_.nodes[end.node].sleeping_host, {}) : std::nullopt;
  if (host) build_host(*host);
  return host.has_value();
}

bool Fabric::wake_all(RealTime deadline) {
  for (std::uint32_t& next = parts_->first_sleeper; next < wiring_.nodes.size(); ++next) {
    if (wake({next}) && RealTime::clock::now() >= deadline) return false;
  }
  return true;
}

bool Fabric::is_as_wired(const std::vector<std::uint32_t>& nodes) const {
  const auto is_kept = [&](const FabricPort& wired) {
    if (!wired.peer) return true;
    const FabricPort& facing = wiring_.port(wired.peer);
    return facing.peer && link(wired.peer) == wired.link && facing.present_rate() == wired.rate &&
           lids().lid(facing.peer) == wired.lid;
  };
  return std::all_of(nodes.begin(), nodes.end(), [&](std::uint32_t node) {
    const std::vector<FabricPort>& ports = spec_.wiring->nodes[node].ports;
    return std::all_of(ports.begin(), ports.end(), is_kept);
  });
}

SubnetManager& Fabric::manager(const std::string& subnet) {
  return parts_->managers.try_emplace(subnet, *this, subnet).first->second;
}

const std::string& Fabric::subnet_of(PortRef end) const {
  const Port* port = host_port(end);
  return port != nullptr ? port->cable().subnet : node(end).subnet;
}

std::vector<DevicePtr> Fabric::host_devices() const {
  std::vector<DevicePtr> devices;
  for (Host* host : hosts_) {
    for (DevicePtr& each : host->inventory().devices()) devices.push_back(std::move(each));
  }
  return devices;
}

void Fabric::react(const Event& event) {
  if (event.host != nullptr && !is_enrolled_.contains(event.host)) return;
  if (event.host != nullptr && event.invalidates(event::kLids)) lids().forget_ports_of(*event.host);
  streams().react(event);
  if (!is_present()) return;

  // A card takes part in the fabric only while it has its RDMA device.
  const auto follow_driver = [](const Device& device) {
    for (const auto& port : device.adapter()->ports()) {
      if (CableEnd* other = port->cable().other_end(*port)) other->follow_link();
    }
  };
  if (const auto* change = event.as<event::AdapterChanged>()) {
    if (change->action == event::Action::kAdd)
      parts_->cabling.plug(change->adapter.shared_from_this());
    if (change->action == event::Action::kRemove) parts_->cabling.unplug(change->adapter);
  } else if (const auto* added = event.as<event::DeviceAdded>()) {
    follow_driver(*added->device);
  } else if (const auto* removed = event.as<event::DeviceRemoved>()) {
    follow_driver(*removed->device);
  } else if (const auto* changed = event.as<event::PortChanged>();
             changed != nullptr && event.is<event::TrafficSet>()) {
    // If two ports of the hosts are cabled to each other, one receives what the other sends.
    const Traffic tx = changed->port.traffic().tx.traffic();
    const Traffic rx = changed->port.traffic().rx.traffic();
    auto* other = dynamic_cast<Port*>(changed->port.cable().other_end(changed->port));
    if (other != nullptr &&
        (other->traffic().tx.traffic() != rx || other->traffic().rx.traffic() != tx))
      other->set_traffic(rx, tx);
  }
}

Port* Fabric::host_port(PortRef end) const {
  const Adapter* adapter = end ? node(end).adapter.get() : nullptr;
  return adapter != nullptr && adapter->spec().has_port(end.port) ? &adapter->port(end.port)
                                                                  : nullptr;
}

CableEnd& Fabric::make_live(PortRef end) {
  CableEnd*& live = wiring_.port(end).live;
  if (live == nullptr) live = &remote_ports_.try_emplace(end, *this, end).first->second;
  return *live;
}

void Fabric::join(PortRef one, PortRef other) {
  CableEnd& first = make_live(one);
  CableEnd& second = make_live(other);
  const FabricPort& row = wiring_.port(one);
  if (host_port(one) == nullptr)
    first.plug_into(std::make_shared<Cable>(world_, true, row.rate, row.link));
  // Each of two ports of the hosts may have been given a cable that is down.
  const LinkState condition =
      host_port(other) != nullptr ? second.cable().condition() : LinkState::kUp;
  first.connect(second);
  first.cable().limit_to(condition);
  first.cable().subnet = subnet_of(one);
  first.cable().reaches_manager = [this, one] { return manager_of(one).reaches(one); };
  for (CableEnd* each : {&second, &first}) {
    if (auto* remote = dynamic_cast<RemotePort*>(each)) {
      remote->start();
      remote->take_over_reports();
    }
  }
}

RemotePort& Fabric::remote_port(PortRef end) {
  if (const FabricPort& row = wiring_.port(end); row.live == nullptr && row.peer)
    join(end, row.peer);
  auto& port = dynamic_cast<RemotePort&>(make_live(end));
  port.take_over_reports();
  return port;
}

CableEnd& Fabric::cable_end(const MadTarget& place) {
  if (place.own.device) return place.own.port();
  return remote_port(place.end);
}

void Fabric::connect(PortRef one, PortRef other, Rate rate) {
  wiring_.connect(one, other, rate);
  join(one, other);
  routes_.forget();
}

void Fabric::disconnect(PortRef end) {
  const PortRef peer = std::exchange(wiring_.port(end).peer, {});
  CableEnd& leaving = *wiring_.port(end).live;
  if (auto* remote = dynamic_cast<RemotePort*>(wiring_.port(peer).live)) remote->keep_totals();
  leaving.plug_into(leaving.cable().spare());
  wiring_.port(peer).peer = {};
  wiring_.port(peer).live->follow_link();
  routes_.forget();
}

void Fabric::clear_node(std::uint32_t node) {
  remote_ports_.erase(remote_ports_.lower_bound({node, 0}),
                      remote_ports_.lower_bound({node + 1, 0}));
  wiring_.nodes[node] = {.ports = {{}}, .is_placeholder = true};
}

void Fabric::settle_cables() {
  // The links between switches come first, since the hosts' links may depend on them.
  for (auto& [end, port] : remote_ports_) {
    if (host_port(wiring_.port(end).peer) == nullptr) port.cable().settle();
  }
  for (const FabricNode& each : wiring_.nodes) {
    if (!each.adapter) continue;
    for (const auto& port : each.adapter->ports()) port->cable().settle();
  }
}

MadTarget Fabric::target_of(const DevicePort& port) const {
  const Port* root = &port.port();
  while (const Port* leader = root->leader()) root = leader;
  const std::uint32_t index = cabling().node_of(root->adapter());
  if (index == kNoNode || root->number() > kMaxNodePorts) return {{}, port};
  return {{index, root->number()}, port};
}

MadTarget Fabric::target_of(PortRef end) const {
  const Port* port = host_port(end);
  return port != nullptr ? MadTarget{end, {port->adapter().device(), end.port}}
                         : MadTarget{end, {}};
}

std::optional<MadTarget> Fabric::sibling(const MadTarget& place, PortNumber port) const {
  if (place.own.device && place.own.device->spec().has_port(port))
    return target_of(DevicePort{place.own.device, port});
  if (!place.end || port > node(place.end).last_port() ||
      (!node(place.end).is_switch() && (port == 0 || place.own.device)))
    return std::nullopt;
  return target_of(PortRef{place.end.node, port});
}

LinkState Fabric::link(PortRef end) const {
  const FabricPort& port = wiring_.port(end);
  if (port.live != nullptr) return port.live->link_on_fabric();
  if (end.port == 0) return node(end).is_switch() ? LinkState::kUp : LinkState::kDown;
  return port.peer && !node(port.peer).is_placeholder && !node(end).is_placeholder
             ? port.link
             : LinkState::kDown;
}

bool Fabric::reaches(const MadTarget& from, const MadTarget& to, LinkState least) {
  const auto is_up = [&](const MadTarget& place) {
    if (!place.own.device) return link(place.end) >= least;
    return place.own.transport() == Transport::kInfiniBand && place.own.status().link >= least &&
           (!place.end || link(place.end) >= least);
  };
  if (from.own.device && to.own.device &&
      from.own.port().cable().subnet != to.own.port().cable().subnet)
    return false;
  // With no fabric, the hosts' ports still reach each other.
  return is_up(from) && is_up(to) &&
         (!from.end || !to.end || routes_.joins(from.end, to.end, least));
}

CounterGroupPtr Fabric::counters(const MadTarget& place, bool to_change) {
  if (place.own.device) return place.own.device->counters(place.own.number, "counters");
  const auto live = remote_ports_.find(place.end);
  if (live != remote_ports_.end() && live->second.counters) return live->second.counters;
  if (!remote_counters_) remote_counters_ = spec_.counters();
  const auto meters = [this, end = place.end] {
    const auto port = remote_ports_.find(end);
    return port != remote_ports_.end() ? port->second.meters() : Meters{.time = world_.clock.now()};
  };
  auto group = std::make_shared<CounterGroup>(remote_counters_, meters, std::nullopt);
  if (to_change) remote_port(place.end).counters = group;
  return group;
}

}  // namespace hcafs::hw
