#include "hw/host/port_control.h"

#include "hw/host/device.h"
#include "hw/host/driver.h"

namespace hcafs::hw {
namespace {

std::vector<LinkState> states_between(LinkState from, LinkState to, bool is_infiniband) {
  std::vector<LinkState> states;
  for (const LinkState passed : {LinkState::kDown, LinkState::kInit, LinkState::kArmed}) {
    if (passed > from && passed < to && (is_infiniband || passed == LinkState::kDown))
      states.push_back(passed);
  }
  states.push_back(to);
  return states;
}

}  // namespace

Rate PortControl::rate() const {
  return function_->with_port(number_, [](const Port& port, Time) { return port.rate(); });
}

void PortControl::record(std::string_view what) const {
  function_->world().journal.record(label(), what);
}

void PortControl::expire_caches() const {
  if (const DevicePtr device = function_->device()) device->expire_caches(number_);
}

Status PortControl::check_link(LinkState link) const {
  if (spec().link_layer == LinkLayer::kInfiniBand ||
      (link != LinkState::kInit && link != LinkState::kArmed))
    return {};
  return invalid("{} is not InfiniBand, so it has no {} state", label(),
                 word_for(kLinkStates, link));
}

void PortControl::enter(LinkState link, bool managed) const {
  const bool changed = function_->with_port(number_, [&](Port& port, Time now) {
    const LinkState before = port.link();
    port.set_link(link, managed, now);
    return before != link;
  });
  expire_caches();
  if (changed) record(fmt::format("link {}", word_for(kLinkStates, link)));
}

void PortControl::set_link(LinkState link, Duration takes) const {
  const auto [from, command] = function_->with_port(
      number_, [](Port& port, Time) { return std::pair(port.link(), ++port.link_commands); });
  // A link that is told to stop at INIT is one that no subnet manager looks after.
  const bool managed = link != LinkState::kInit;
  auto states = states_between(from, link, spec().link_layer == LinkLayer::kInfiniBand);
  if (from == LinkState::kDisabled && states.size() > 1) {
    enter(states.front(), managed);
    states.erase(states.begin());
  }
  World& world = function_->world();
  const Time start = world.clock.now();
  const auto count = static_cast<Duration::rep>(states.size());
  for (Duration::rep step = 0; step < count; ++step) {
    const LinkState state = states[static_cast<std::size_t>(step)];
    if (takes == Duration::zero()) {
      enter(state, managed);
      continue;
    }
    const auto train = [weak = std::weak_ptr(function_), number = number_, asked = command, state,
                        managed] {
      const PciFunctionPtr function = weak.lock();
      if (!function || function->is_gone()) return;
      if (function->with_port(number, [](const Port& port, Time) { return port.link_commands; }) !=
          asked)
        return;
      PortControl(function, number).enter(state, managed);
    };
    world.agenda.add({.due = start + takes - takes / count * (count - 1 - step), .run = train});
  }
}

void PortControl::set_rate(Rate rate) const {
  function_->with_port(number_, [&](Port& port, Time now) { port.set_rate(rate, now); });
  expire_caches();
  record("rate " + to_string(rate));
}

void PortControl::set_traffic(const std::optional<Traffic>& tx,
                              const std::optional<Traffic>& rx) const {
  const std::string summary = function_->with_port(number_, [&](Port& port, Time now) {
    if (tx) port.tx.set_traffic(*tx, now);
    if (rx) port.rx.set_traffic(*rx, now);
    return fmt::format("traffic tx={}b/s rx={}b/s", port.tx.traffic().bits_per_second,
                       port.rx.traffic().bits_per_second);
  });
  expire_caches();
  record(summary);
}

void PortControl::set_mtu(std::uint32_t mtu) const {
  const bool changed = function_->with_port(
      number_, [&](Port& port, Time) { return std::exchange(port.mtu, mtu) != mtu; });
  if (!changed) return;
  record(fmt::format("mtu {}", mtu));
  function_->driver->mtu_changed();
}

void PortControl::count(const Effects& effects, std::uint64_t events) const {
  function_->with_port(number_, [&](Port& port, Time) {
    for (const auto& [counted, steps] : effects) port.events[counted] += UInt128{events} * steps;
  });
  expire_caches();
}

void PortControl::set_event_rate(Meter name, const Effects& effects, EventRate rate) const {
  function_->with_port(number_, [&](Port& port, Time now) {
    port.recurring[name].first.set_rate(rate, now);
    port.recurring[name].second = effects;
  });
  expire_caches();
}

}  // namespace hcafs::hw
