#include "hw/host/port.h"

#include "hw/host/codes.h"

namespace hcafs::hw {

Port::Port(const DeviceSpec& device, PortNumber number, const PortIdentity& identity,
           const SubnetManager& manager, const Port* physical)
    : gids(device.ports.at(number - device.first_port()), device.transport(number), identity,
           device.port(number).addresses),
      pkeys(device.port(number).pkeys),
      mtu(device.port(number).mtu),
      mac(identity.mac),
      spec_(device.ports.at(number - device.first_port())),
      lid_(identity.lid),
      sm_lid_(manager.lid.value_or(spec_->sm_lid)),
      rate_(spec_->rate) {
  causes.module = spec_->module;
  causes.netdev_down = !spec_->netdev_up && !is_infiniband();
  causes.disabled = spec_->link == LinkState::kDisabled;
  if (!causes.disabled) causes.cable = cable_goal = spec_->link;
  if (physical != nullptr) {
    causes.followed = physical->link_;
    if (physical->rate_ != physical->spec_->rate) rate_ = physical->rate_;
  }
  link_ = allowed_link(manager);
  has_lid_ = spec_->lid || link_ >= LinkState::kArmed;
  update_capacity({});
}

void Port::respecify(const DeviceSpec& device, PortNumber number, const PortIdentity& identity) {
  spec_ = device.ports.at(number - device.first_port());
  pkeys = spec_->pkeys;
  gids = GidTable(spec_, device.transport(number), {identity.guid, mac}, gids.addresses());
}

PortStatus Port::status() const {
  PortStatus status{
      .link = link_,
      .rate = rate_,
      .lid = has_lid_ && (is_infiniband() || spec_->lid) ? lid_ : spec_->unassigned_lid,
      .sm_lid = has_lid_ && is_infiniband() ? sm_lid_ : Lid{0},
      .cap_mask = spec_->cap_mask | (subnet_managers > 0 || runs_manager_ ? kRunsSubnetManager : 0),
      .mtu = mtu};
  status.active_mtu = spec_->link_layer == LinkLayer::kEthernet ? mtu_code(mtu, kRoceHeaderBytes)
                                                                : spec_->active_mtu;
  if (link_ == LinkState::kInit) status.state = PortState::kInit;
  if (link_ == LinkState::kArmed) status.state = PortState::kArmed;
  if (link_ > LinkState::kDown) return status;
  status.state = spec_->down_state;
  const bool shows_disabled = link_ == LinkState::kDisabled && status.state == PortState::kDown;
  status.phys_state = shows_disabled ? PhysState::kDisabled : spec_->down_phys_state;
  status.rate = spec_->down_rate.value_or(rate_);
  return status;
}

void Port::add_to(Meters& meters) const {
  tx.add_to(meters.time, std::span(meters.values).subspan(meter("tx_bytes")));
  rx.add_to(meters.time, std::span(meters.values).subspan(meter("rx_bytes")));
  for (const auto& [counted, count] : events) meters.values[counted] += count;
  for (const auto& [frames, pauses] : pauses_)
    meters.values[frames] += pauses.second.at(meters.time);
  for (const auto& [name, event] : recurring) {
    for (const auto& [counted, steps] : event.second)
      meters.values[counted] += event.first.at(meters.time) * steps;
  }
}

LinkState Port::allowed_link(const SubnetManager& manager) const {
  if (causes.disabled || causes.netdev_down) return LinkState::kDisabled;
  if (causes.in_reset || causes.module != ModuleState::kIn || causes.lacks_guid ||
      causes.vf_link_state == VfLinkState::kDisable)
    return LinkState::kDown;
  // The embedded switch of an Ethernet card carries on with no cable.
  const bool stands_alone = causes.vf_link_state == VfLinkState::kEnable && !is_infiniband();
  const LinkState allowed =
      stands_alone
          ? causes.cable
          : std::min({causes.cable, causes.far_end, std::max(causes.followed, LinkState::kDown)});
  if (!is_infiniband()) return allowed == LinkState::kUp ? allowed : LinkState::kDown;
  // Only a subnet manager takes a port past INIT, but one that is past it needs none to stay there.
  return manager.running && !causes.cut_off ? allowed
                                            : std::min(allowed, std::max(link_, LinkState::kInit));
}

PortEvent Port::step_link(const SubnetManager& manager, Time now) {
  const LinkState from = link_;
  link_ = allowed_link(manager);
  if (link_ == from) return event::Unchanged();
  if (link_ > from && (is_infiniband() || from == LinkState::kDisabled))
    link_ = static_cast<LinkState>(static_cast<int>(from) + 1);
  const bool is_trained = link_ > LinkState::kDown;
  if ((from > LinkState::kDown) != is_trained)
    ++events[is_trained ? meter("link_ups") : meter("link_downs")];
  has_lid_ = has_lid_ || link_ >= LinkState::kArmed;
  update_capacity(now);
  return event::LinkChanged{from, link_};
}

PortEvent Port::learn_sm_lid(const SubnetManager& manager) {
  runs_manager_ = is_infiniband() && manager.running && manager.lid == lid_;
  const Lid lid = manager.lid.value_or(sm_lid_);
  if (!is_infiniband() || !manager.running || link_ < LinkState::kArmed || lid == sm_lid_)
    return event::Unchanged();
  sm_lid_ = lid;
  return event::SmLidChanged{lid};
}

void Port::set_rate(Rate rate, Time now) {
  rate_ = rate;
  update_capacity(now);
}

void Port::set_bus_limit(std::optional<std::uint64_t> bits_per_second, Time now) {
  bus_limit_ = bits_per_second;
  update_capacity(now);
}

void Port::set_leg_capacity(Capacity capacity, Time now) {
  leg_capacity_ = capacity;
  update_capacity(now);
}

void Port::set_tx_limit(std::uint64_t limit, Time now) {
  tx_limit_ = limit;
  update_capacity(now);
}

void Port::set_pauses(Meter frames, EventRate rate, Time now) {
  pauses_[frames].first = rate;
  update_capacity(now);
}

std::uint64_t Port::unpaused(std::uint64_t capacity, Meter frames) const {
  const auto found = pauses_.find(frames);
  if (found == pauses_.end()) return capacity;
  const EventRate rate = found->second.first;
  const auto whole = static_cast<UInt128>(rate.per.count());
  const UInt128 held =
      std::min(whole, UInt128{rate.events} * static_cast<UInt128>(Duration(kPauseTime).count()));
  return static_cast<std::uint64_t>(capacity * (whole - held) / whole);
}

void Port::update_capacity(Time now) {
  const bool is_up = link_ == LinkState::kUp;
  const std::uint64_t line = is_up ? rate_.bits_per_second() : 0;
  const std::uint64_t bus = bus_limit_.value_or(line);
  // The frames that one side receives stop what it sends.
  capacity_ = {std::min(bus, unpaused(line, meter("rx_prio0_pauses") + kRdmaPriority)),
               std::min(bus, unpaused(line, meter("tx_prio0_pauses") + kRdmaPriority))};
  if (leg_capacity_ && is_up) capacity_ = *leg_capacity_;
  if (tx_limit_ != 0) capacity_.tx = std::min(capacity_.tx, tx_limit_);
  tx.set_capacity(capacity_.tx, now);
  rx.set_capacity(capacity_.rx, now);
  for (auto& [frames, pauses] : pauses_)
    pauses.second.set_rate(is_up ? pauses.first : EventRate(), now);
}

}  // namespace hcafs::hw
