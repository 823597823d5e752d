#include "hw/verbs/network_feed.h"

#include "hw/drivers/driver_abi.h"
#include "hw/host/codes.h"
#include "hw/host/host.h"

namespace hcafs::hw::verbs {
namespace {

PortView view_of(const DevicePort& port) {
  const Port& own = port.port();
  PortView view{.id = {port.device->id(), port.number},
                .host = own.adapter().host().spec().index,
                .is_up = own.link() == LinkState::kUp,
                .is_ethernet = port.spec().link_layer == LinkLayer::kEthernet,
                .skips_payload = own.traffic().skips_payload,
                .lid = port.status().lid,
                .lmc = port.spec().lid_mask_count,
                .mac = own.mac(),
                .mtu = active_mtu(port),
                .pkeys = own.pkeys(),
                .pkey_table = port.spec().pkey_table};
  // An address vector has 8 bits for the index.
  for (std::uint32_t slot = 0; slot < std::min(port.spec().gid_table, 256U); ++slot) {
    if (const auto entry = port.gids().entry(slot))
      view.gids[slot] = {entry->gid, entry->type == GidType::kV2};
  }
  view.errors = own.traffic().program_errors;
  return view;
}

// The ports keep the tally itself. The route gets a pointer whose last copy marks it as over.
std::shared_ptr<TrafficTally> lease(const std::shared_ptr<TrafficTally>& tally) {
  return {tally.get(), [tally](TrafficTally*) { tally->is_over = true; }};
}

unsigned vlan_of(const DevicePort& port) {
  const PciFunctionPtr& function = port.device->adapter()->function();
  return function && port.spec().link_layer == LinkLayer::kEthernet ? function->vf_settings().vlan
                                                                    : 0U;
}

}  // namespace

std::uint8_t active_mtu(const DevicePort& port) {
  return port.spec().link_layer == LinkLayer::kEthernet
             ? mtu_code(port.port().mtu(), driver_abi(port.device->spec()).header_bytes)
             : port.status().active_mtu;
}

NetworkFeed::NetworkFeed(Fabric& fabric, Send send)
    : fabric_(fabric),
      send_(std::move(send)),
      subscription_(fabric.world().subscribe([this](const Event& event) { hear(event); })) {}

void NetworkFeed::add_device(const DevicePtr& device) {
  if (!devices_.emplace(device->id(), device).second) return;
  for (const PortNumber number : device->spec().port_numbers()) {
    device->adapter()->port(number).edit_traffic([](PortTraffic& traffic, Time) {
      if (!traffic.program_errors) traffic.program_errors = std::make_shared<ErrorTally>();
      return event::TrafficShared();
    });
    send_([view = view_of({device, number})](Network& network) { network.set_port(view); });
  }
}

void NetworkFeed::remove_device(const Device& device) {
  const std::uint64_t id = device.id();
  if (devices_.erase(id) == 0) return;
  std::erase_if(routes_, [&](const auto& each) {
    return each.first.first.first == id || each.first.second.first == id;
  });
  // A restore removes every device, and empties the agenda.
  if (devices_.empty()) refresh_ = nullptr;
  send_([id](Network& network) { network.remove_device(id); });
}

std::optional<DevicePort> NetworkFeed::find(PortId id) const {
  const auto found = devices_.find(id.first);
  if (found == devices_.end()) return std::nullopt;
  return DevicePort{found->second, id.second};
}

void NetworkFeed::hear(const Event& event) {
  using namespace event;
  if (devices_.empty() || refresh_ ||
      !event.is<LinkChanged, RateSet, CapacitySet, PauseSet, LidChanged, PkeyChanged, AddressAdded,
                AddressesRemoved, MacChanged, MtuChanged, IdentityChanged, PayloadSet,
                FarPortChanged, LegChanged, ActiveLegChanged, FunctionConfigured>())
    return;
  refresh_ = Agenda::make_ticket();
  World& world = fabric_.world();
  world.agenda.add({.due = world.clock.now(), .run = [this] { refresh(); }, .ticket = refresh_});
}

void NetworkFeed::refresh() {
  std::vector<PortView> views;
  for (const auto& [id, device] : devices_) {
    for (const PortNumber number : device->spec().port_numbers())
      views.push_back(view_of({device, number}));
  }
  std::vector<std::pair<Network::Ends, Route>> routes;
  routes.reserve(routes_.size());
  for (auto& [ends, known] : routes_) routes.emplace_back(ends, update(ends, known));
  send_([views = std::move(views), routes = std::move(routes)](Network& network) {
    for (const PortView& view : views) network.set_port(view);
    for (const auto& [ends, route] : routes) network.set_route(ends, route);
  });
  refresh_ = nullptr;
}

void NetworkFeed::add_route(const Network::Ends& ends) {
  if (!find(ends.first) || (ends.second != PortId() && !find(ends.second))) return;
  send_([ends, route = update(ends, routes_[ends])](Network& network) {
    network.set_route(ends, route);
  });
}

Streams::Course NetworkFeed::course_of(const Network::Ends& ends) const {
  const DevicePort from = find(ends.first).value();
  const std::optional<DevicePort> to = find(ends.second);
  const auto end_of = [](const DevicePort& port) {
    return StreamEnd{port.device->adapter(), port.number};
  };
  if (to && (to->spec().link_layer != from.spec().link_layer || vlan_of(from) != vlan_of(*to)))
    return {};
  Streams::Course course = fabric_.streams().course_of({end_of(from), end_of(to.value_or(from))});
  if (!to) course.sinks.clear();
  return course;
}

const Route& NetworkFeed::update(const Network::Ends& ends, KnownRoute& known) const {
  Streams::Course course = course_of(ends);
  Route& route = known.route;
  const bool is_new = course != known.course;
  const auto sent = std::make_shared<TrafficTally>();
  const auto passed = std::make_shared<TrafficTally>();
  const auto received = std::make_shared<TrafficTally>();
  if (is_new) route = {{}, lease(sent), lease(passed), lease(received)};
  route.lanes.clear();
  const auto use = [&](Port* port, Transit PortTraffic::*transit, std::uint64_t capacity,
                       const std::shared_ptr<TrafficTally>& tally) {
    route.lanes.push_back({&(port->traffic().*transit), capacity});
    if (!is_new) return;
    port->edit_traffic([&](PortTraffic& traffic, Time) {
      (traffic.*transit).add(tally);
      return event::TrafficShared();
    });
  };
  for (Port* port : course.sources)
    use(port, &PortTraffic::streams_out, port->traffic().capacity().tx, sent);
  for (Port* port : course.sinks)
    use(port, &PortTraffic::streams_in, port->traffic().capacity().rx, received);
  for (const PortRef end : course.senders) {
    RemotePort& port = fabric_.remote_port(end);
    route.lanes.push_back({&port.streams, port.cable().rate().bits_per_second()});
    if (is_new) port.streams.add(passed);
  }
  // Pause frames can hold a link all the time.
  if (std::any_of(route.lanes.begin(), route.lanes.end(),
                  [](const Lane& lane) { return lane.bits_per_second == 0; }))
    route.lanes.clear();
  known.course = std::move(course);
  return route;
}

}  // namespace hcafs::hw::verbs
