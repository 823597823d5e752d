#include "hw/fabric/streams.h"

#include "hw/fabric/fabric.h"

namespace hcafs::hw {
namespace {

MadTarget fabric_place_of(const Fabric& fabric, const StreamEnd& end) {
  return end.adapter ? fabric.target_of(DevicePort{end.adapter->device(), end.number})
                     : MadTarget{end.remote, {}};
}

// The port, followed by the ports below it that carry its packets. A bond hashes each stream to one
// of its working legs.
std::vector<Port*> carriers_of(Port* port, std::uint64_t hash) {
  std::vector<Port*> carriers;
  for (; port != nullptr; port = port->leader()) carriers.push_back(port);
  if (carriers.empty()) return carriers;
  const Adapter& last = carriers.back()->adapter();
  std::vector<AdapterPtr> legs = last.legs();
  if (legs.empty()) return carriers;
  const AdapterPtr active = last.bond()->active_leg();
  std::erase_if(legs, [&](const AdapterPtr& leg) {
    return leg->port(1).link() != LinkState::kUp || (active && leg != active);
  });
  if (!legs.empty()) carriers.push_back(&legs[hash % legs.size()]->port(1));
  return carriers;
}

// What the port's traffic that has no destination leaves of its capacity.
std::uint64_t room_beside(const Flow& flow, std::uint64_t capacity) {
  return capacity - std::min(capacity, flow.traffic().bits_per_second);
}

}  // namespace

std::string Streams::label(const StreamEnd& end) const {
  return end.adapter ? end.port()->label_in_cluster() : fabric_.lids().label(end.remote);
}

void Streams::set(const StreamEnd& from, const StreamEnd& to, const Traffic& traffic) {
  Stream& stream = streams_[{from, to}];
  stop(stream);
  stream.traffic = traffic;
  if (traffic.bits_per_second == 0) streams_.erase({from, to});
  const event::StreamSet set{label(to), traffic.bits_per_second};
  if (from.adapter) {
    from.port()->emit(set);
  } else {
    fabric_.world().emit({event::FarPortChanged{label(from), set}});
  }
  schedule_routing();
}

void Streams::end_at(const StreamEnd& end, bool sent, bool received) {
  for (auto each = streams_.begin(); each != streams_.end();) {
    if ((!sent || each->first.first != end) && (!received || each->first.second != end)) {
      ++each;
      continue;
    }
    stop(each->second);
    each = streams_.erase(each);
    schedule_routing();
  }
}

void Streams::move_end(const StreamEnd& former, const StreamEnd& present) {
  std::vector<Ends> moved;
  for (const auto& [ends, stream] : streams_) {
    if (ends.first == former || ends.second == former) moved.push_back(ends);
  }
  for (const Ends& ends : moved) {
    auto entry = streams_.extract(ends);
    stop(entry.mapped());
    (ends.first == former ? entry.key().first : entry.key().second) = present;
    streams_.insert(std::move(entry));
    schedule_routing();
  }
}

bool Streams::has_route(const StreamEnd& from, const StreamEnd& to) const {
  for (const StreamEnd* end : {&from, &to}) {
    if (end->adapter && (end->adapter->is_gone() || end->port()->link() != LinkState::kUp))
      return false;
  }
  // All Ethernet ports are on one network, which has no simulated switches.
  if (from.adapter && from.port()->spec().link_layer != LinkLayer::kInfiniBand) return true;
  if ((from.adapter && !from.adapter->device()) || (to.adapter && !to.adapter->device()))
    return false;
  return fabric_.reaches(fabric_place_of(fabric_, from), fabric_place_of(fabric_, to),
                         LinkState::kUp);
}

void Streams::react(const Event& event) {
  using namespace event;
  if (!streams_.empty() &&
      event.is<LinkChanged, RateSet, CapacitySet, TrafficSet, PauseSet, LidChanged, DeviceAdded,
               DeviceRemoved, AdapterChanged, FarPortChanged, LegChanged, ActiveLegChanged>())
    schedule_routing();
}

// One change may emit many events, so the routing is a step of its own at the end of the change.
void Streams::schedule_routing() {
  if (routing_) return;
  routing_ = Agenda::make_ticket();
  World& world = fabric_.world();
  world.agenda.add({.due = world.clock.now(), .run = [this] { route_all(); }, .ticket = routing_});
}

Streams::Course Streams::course_of(const Ends& ends) const {
  const auto& [from, to] = ends;
  if (!has_route(from, to)) return {};
  const auto mac_of = [](const StreamEnd& end) {
    return end.adapter ? end.port()->identity().mac.value : 0;
  };
  const std::uint64_t hash = mix(mac_of(from), mac_of(to));
  Course course{.sources = carriers_of(from.port(), hash), .sinks = carriers_of(to.port(), hash)};
  if (from.adapter && from.port()->spec().link_layer != LinkLayer::kInfiniBand) return course;
  const MadTarget source = fabric_place_of(fabric_, from);
  const MadTarget sink = fabric_place_of(fabric_, to);
  if (!source.end || !sink.end) return course;
  // A switch port that faces a host counts what that host's port counts.
  const Wiring& wiring = fabric_.wiring();
  const Lid lid = to.adapter ? to.port()->status().lid : fabric_.lids().lid(sink.end);
  if (!from.adapter) course.senders.push_back(source.end);
  for (const PortRef arrival : fabric_.routes().path(source.end, sink.end, lid))
    course.senders.push_back(wiring.port(arrival).peer);
  if (!to.adapter) course.senders.push_back(wiring.port(sink.end).peer);
  std::erase_if(course.senders, [&](PortRef end) { return fabric_.host_port(end) != nullptr; });
  return course;
}

void Streams::stop(Stream& stream) const {
  if (const auto passage = std::exchange(stream.passage, nullptr)) {
    passage->flow.set_capacity(0, fabric_.world().clock.now());
    passage->is_over = true;
  }
  stream.course = {};
}

void Streams::run(Stream& stream, Course course) const {
  if (course == stream.course) return;
  stop(stream);
  stream.course = std::move(course);
  if (stream.course.capacity == 0) return;
  const Time now = fabric_.world().clock.now();
  stream.passage = std::make_shared<Passage>();
  stream.passage->flow.set_traffic(stream.traffic, now);
  stream.passage->flow.set_capacity(stream.course.capacity, now);
  const auto count_on = [&](const std::vector<Port*>& ports, Transit PortTraffic::*transit) {
    for (Port* port : ports) {
      port->edit_traffic([&](PortTraffic& traffic, Time) {
        (traffic.*transit).add(stream.passage, now);
        return event::TrafficShared();
      });
    }
  };
  count_on(stream.course.sources, &PortTraffic::streams_out);
  count_on(stream.course.sinks, &PortTraffic::streams_in);
  for (const PortRef end : stream.course.senders)
    fabric_.remote_port(end).streams.add(stream.passage, now);
}

template <typename Use>
void Streams::each_link(const Course& course, Use use) const {
  for (const Port* port : course.sources) {
    const PortTraffic& own = port->traffic();
    use(own.streams_out, room_beside(own.tx, own.capacity().tx));
  }
  for (const Port* port : course.sinks) {
    const PortTraffic& own = port->traffic();
    use(own.streams_in, room_beside(own.rx, own.capacity().rx));
  }
  for (const PortRef end : course.senders) {
    const RemotePort& port = fabric_.remote_port(end);
    use(port.streams, room_beside(port.flow(), port.cable().rate().bits_per_second()));
  }
}

std::uint64_t Streams::room_for(const StreamEnd& from, const StreamEnd& to) const {
  std::optional<std::uint64_t> least;
  each_link(course_of({from, to}), [&](const Transit&, std::uint64_t room) {
    least = std::min(least.value_or(room), room);
  });
  return least.value_or(0);
}

void Streams::route_all() {
  // One direction of a link, named by the object that counts it.
  struct Load {
    std::uint64_t room = 0;
    UInt128 wanted = 0;
  };
  std::map<const Transit*, Load> loads;
  const auto each_load = [&](const Course& course, const auto& use) {
    each_link(course, [&](const Transit& transit, std::uint64_t room) {
      use(loads.try_emplace(&transit, Load{room}).first->second);
    });
  };
  std::vector<Course> courses;
  for (const auto& [ends, stream] : streams_) {
    each_load(courses.emplace_back(course_of(ends)),
              [wanted = stream.traffic.bits_per_second](Load& load) { load.wanted += wanted; });
  }
  auto course = courses.begin();
  for (auto& [ends, stream] : streams_) {
    std::optional<std::uint64_t> least;
    each_load(*course, [&, wanted = stream.traffic.bits_per_second](const Load& load) {
      const auto share = static_cast<std::uint64_t>(load.room * UInt128{wanted} / load.wanted);
      least = std::min(least.value_or(share), share);
    });
    course->capacity = least.value_or(0);
    run(stream, std::move(*course++));
  }
  std::erase_if(streams_, [](const auto& each) {
    const auto& [from, to] = each.first;
    return (from.adapter && from.adapter->is_gone()) || (to.adapter && to.adapter->is_gone());
  });
  routing_ = nullptr;
}

}  // namespace hcafs::hw
