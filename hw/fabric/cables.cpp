#include "hw/fabric/fabric.h"

namespace hcafs::hw {
namespace {

// What one end of a cable counts, and what that is at the other.
constexpr std::pair<Meter, Meter> kMirroredMeters[] = {{meter("tx_bytes"), meter("rx_bytes")},
                                                       {meter("rx_bytes"), meter("tx_bytes")},
                                                       {meter("tx_packets"), meter("rx_packets")},
                                                       {meter("rx_packets"), meter("tx_packets")}};

}  // namespace

std::optional<PortControl> Fabric::own_peer(End end) const {
  return own_port(wiring_.port(end).peer);
}

LinkState Fabric::link(End end) const {
  const FabricPort& port = wiring_.port(end);
  if (port.is_disabled) return LinkState::kDisabled;
  std::optional<PortControl> own = own_port(end);
  if (!own && end.port == 0) return node(end).is_switch() ? LinkState::kUp : LinkState::kDown;
  if (end.port != 0 && (!port.peer || node(port.peer).is_placeholder || node(end).is_placeholder))
    return LinkState::kDown;
  if (!own) own = own_peer(end);
  if (!own) return port.link;
  // A card takes its link down when its driver lets go.
  if (!own->function()->device()) return LinkState::kDown;
  return std::max(own->function()->status(own->number()).link, LinkState::kDown);
}

Rate Fabric::rate(End end) const {
  const auto own = own_peer(end);
  return own ? own->rate() : wiring_.port(end).rate;
}

std::string_view Fabric::obstacle(End end) const {
  const End peer = wiring_.port(end).peer;
  if (!peer || node(peer).is_placeholder) return "it has no cable";
  if (link(end) <= LinkState::kDown) return "the port at the other end is down";
  return host_.world().subnet_manager.get().running ? "no link leads to the subnet manager"
                                                    : "the subnet manager is down";
}

void Fabric::emit(End end, const PortEvent& what) const {
  host_.world().emit({event::FarPortChanged{label(end), what}});
}

void Fabric::follow_far_end(End own) {
  const auto port = own_port(own);
  const End peer = wiring_.port(own).peer;
  if (!port || (!peer && own.port != 0)) return;
  LinkState far_end = LinkState::kUp;
  if (peer && (wiring_.port(peer).is_disabled || node(peer).is_placeholder))
    far_end = LinkState::kDown;
  if (const auto other = own_port(peer)) {
    // Its causes and not its state, or each end would hold the other down for good.
    const LinkCauses causes = other->causes();
    const bool is_dark = causes.disabled || causes.in_reset || causes.module != ModuleState::kIn;
    far_end = is_dark ? LinkState::kDown : causes.cable;
  }
  const bool is_cut_off = !is_managed(own);
  if (const LinkCauses now = port->causes(); now.far_end == far_end && now.cut_off == is_cut_off)
    return;
  port->set_causes([&](LinkCauses& causes) {
    causes.far_end = far_end;
    causes.cut_off = is_cut_off;
  });
}

// The far end counts for itself, since it also sees our card reset or go.
void Fabric::show_far_end(End own, LinkState now) {
  const End peer = wiring_.port(own).peer;
  if (!peer || !own_port(own) || own_port(peer)) return;
  if (std::exchange(wiring_.port(peer).link, now) > LinkState::kDown && now <= LinkState::kDown)
    ++state_.histories[peer].totals[meter("link_downs")];
}

void Fabric::mirror(End own, const Event& event) {
  const auto port = own_port(own);
  const auto other = own_peer(own);
  if (port && event.is<event::LinkChanged>()) show_far_end(own, link(own));
  if (!port || !other) return;
  if (event.is<event::LinkChanged, event::ModuleChanged>()) follow_far_end(wiring_.port(own).peer);
  if (event.is<event::RateSet>() && other->rate() != port->rate()) other->set_rate(port->rate());
  if (!event.is<event::TrafficSet>()) return;
  if (const auto [tx, rx] = port->traffic(); other->traffic() != std::pair(rx, tx))
    other->set_traffic(rx, tx);
}

void Fabric::enter(End end, LinkState link) {
  const LinkState from = wiring_.port(end).link;
  if (from == link) return;
  state_.has_been_cut = true;
  const End peer = wiring_.port(end).peer;
  for (const End each : {end, peer}) {
    FabricPort& port = wiring_.port(each);
    port.link = link;
    History& history = state_.histories[each];
    history.tx.set_capacity(link == LinkState::kUp ? port.rate.bits_per_second() : 0,
                            host_.world().clock.now());
    if (link == LinkState::kDown) ++history.totals[meter("link_downs")];
    const End addressed = wiring_.addressed(each);
    if (link >= LinkState::kArmed && !node(each).function && !is_unicast(lid(each))) {
      wiring_.port(addressed).lid = take_spare_lid();
      wiring_.port(addressed).lmc = 0;
      index_lid(addressed);
    }
  }
  const bool is_trunk = node(end).is_switch() && node(peer).is_switch();
  if (is_trunk) routes_.forget();
  emit(end, event::LinkChanged{from, link});
  // The subnet manager may reach more now, or less.
  if (from != LinkState::kDown && link != LinkState::kDown) return;
  const auto manager = find(manager_lid());
  if (is_trunk || (manager && (manager->end == end || manager->end == peer))) sweep();
}

void Fabric::settle(End end) {
  const FabricPort& port = wiring_.port(end);
  state_.waiting.erase(end);
  if (!port.peer) return;
  if (own_peer(end)) return follow_far_end(port.peer);
  const LinkState allowed =
      port.is_disabled || wiring_.port(port.peer).is_disabled ? LinkState::kDown : port.cable;
  enter(end, std::min(allowed, std::max(port.link, LinkState::kInit)));
  if (host_.world().subnet_manager.get().running && is_managed(end)) enter(end, allowed);
  if (port.link < allowed) state_.waiting.insert(end);
}

void Fabric::set_link(End end, LinkState link, Duration takes) {
  FabricPort& port = wiring_.port(end);
  const bool disables = link == LinkState::kDisabled;
  // It trains from the start.
  if (port.is_disabled && link > LinkState::kDown && takes != Duration::zero())
    set_link(end, LinkState::kDown);
  const bool changes = std::exchange(port.is_disabled, disables) != disables;
  if (changes) host_.world().emit({event::FarPortEnabled{label(end), !disables}});
  if (disables || !port.peer) return settle(end);
  if (const auto own = own_peer(end)) {
    own->set_cable(link, takes);
    return settle(end);
  }
  const Agenda::Ticket ticket = state_.histories[std::min(end, port.peer)].training =
      Agenda::make_ticket();
  const auto step = [this, end](LinkState state) {
    const End peer = wiring_.port(end).peer;
    if (!peer) return;
    wiring_.port(end).cable = wiring_.port(peer).cable = state;
    settle(end);
  };
  if (takes == Duration::zero()) return step(link);
  settle(end);
  schedule_training(host_.world(), states_between(port.cable, link, true), takes, ticket, step);
}

void Fabric::retrain(const Place& place) {
  std::optional<PortControl> own;
  if (place.own.device) {
    own.emplace(place.own.device->function(), place.own.number);
    if (own->causes().disabled) return own->set_link(own->cable());
  } else if (std::exchange(wiring_.port(place.end).is_disabled, false)) {
    host_.world().emit({event::FarPortEnabled{label(place.end), true}});
    return settle(place.end);
  } else {
    own = own_peer(place.end);
  }
  if (own) {
    for (const LinkState far_end : {LinkState::kDown, own->causes().far_end})
      own->set_causes([&](LinkCauses& causes) { causes.far_end = far_end; });
  } else if (wiring_.port(place.end).peer) {
    enter(place.end, LinkState::kDown);
    settle(place.end);
  }
}

void Fabric::set_rate(End end, Rate rate) {
  if (const auto own = own_peer(end)) return static_cast<void>(own->set_rate(rate));
  for (const End each : {end, wiring_.port(end).peer}) {
    wiring_.port(each).rate = rate;
    state_.histories[each].tx.set_capacity(link(end) == LinkState::kUp ? rate.bits_per_second() : 0,
                                           host_.world().clock.now());
  }
  emit(end, event::RateSet{rate});
}

void Fabric::set_traffic(End end, const std::optional<Traffic>& tx,
                         const std::optional<Traffic>& rx) {
  if (const auto own = own_peer(end)) return own->set_traffic(rx, tx);
  const Time now = host_.world().clock.now();
  const auto offer = [&](End from, const std::optional<Traffic>& traffic) {
    Flow& flow = state_.histories[from].tx;
    flow.set_capacity(link(end) == LinkState::kUp ? rate(end).bits_per_second() : 0, now);
    if (traffic) flow.set_traffic(*traffic, now);
    return flow.traffic().bits_per_second;
  };
  emit(end, event::TrafficSet{offer(end, tx), offer(wiring_.port(end).peer, rx)});
}

Meters Fabric::meters(End end) const {
  Meters meters{.time = host_.world().clock.now()};
  if (const auto own = own_peer(end)) {
    const Meters ours = own->function()->meters(own->number());
    for (const auto& [there, here] : kMirroredMeters) meters.values[here] = ours.values[there];
  }
  for (const auto& [sender, first] :
       {std::pair(end, meter("tx_bytes")), std::pair(wiring_.port(end).peer, meter("rx_bytes"))}) {
    const auto history = state_.histories.find(sender);
    if (history == state_.histories.end()) continue;
    history->second.tx.add_to(meters.time, std::span(meters.values).subspan(first));
    if (sender != end) continue;
    for (const auto& [counted, total] : history->second.totals) meters.values[counted] += total;
  }
  return meters;
}

// So that a switch's counters do not go back when our card goes.
void Fabric::keep_totals(End end) {
  const Meters now = meters(end);
  std::map<Meter, UInt128>& totals = state_.histories[end].totals;
  for (const auto& [there, here] : kMirroredMeters) totals[here] = now.values[here];
}

CounterGroupPtr Fabric::counters(const Place& place, bool to_change) {
  if (place.own.device) return place.own.device->counters(place.own.number, "counters");
  const auto history = state_.histories.find(place.end);
  if (history != state_.histories.end() && history->second.counters)
    return history->second.counters;
  if (!state_.counter_set) state_.counter_set = spec_.counters();
  auto group = std::make_shared<CounterGroup>(
      state_.counter_set, [this, end = place.end] { return meters(end); }, std::nullopt);
  if (to_change) state_.histories[place.end].counters = group;
  return group;
}

}  // namespace hcafs::hw
