#include "hw/host/port.h"

namespace hcafs::hw {

Port::Port(const DeviceSpec& device, PortNumber number, const PortIdentity& identity)
    : gids(device.ports.at(number - device.first_port()), device.transport(number), identity,
           device.port(number).addresses),
      mtu(device.port(number).mtu),
      spec_(device.ports.at(number - device.first_port())),
      lid_(identity.lid),
      link_(spec_->link),
      rate_(spec_->rate),
      has_lid_(spec_->lid || link_ >= LinkState::kArmed) {
  update_capacity({});
}

void Port::respecify(const DeviceSpec& device, PortNumber number, const PortIdentity& identity) {
  spec_ = device.ports.at(number - device.first_port());
  gids = GidTable(spec_, device.transport(number), identity, gids.addresses());
}

PortStatus Port::status(Time now) const {
  constexpr std::uint32_t kIsSubnetManager = 0x2;
  const bool is_infiniband = spec_->link_layer == LinkLayer::kInfiniBand;
  PortStatus status{.link = link_,
                    .rate = rate_,
                    .lid = has_lid_ && (is_infiniband || spec_->lid) ? lid_ : spec_->unassigned_lid,
                    .sm_lid = has_lid_ && is_infiniband ? spec_->sm_lid : Lid{0},
                    .cap_mask = spec_->cap_mask | (subnet_managers > 0 ? kIsSubnetManager : 0),
                    .mtu = mtu,
                    .tx_bits_per_second = tx.bits_per_second(now),
                    .rx_bits_per_second = rx.bits_per_second(now)};
  // RoCE's headers take this much of the netdev's MTU.
  constexpr std::uint32_t kRoceHeaders = 96;
  while (spec_->link_layer == LinkLayer::kEthernet && status.active_mtu > 1 &&
         (128U << status.active_mtu) + kRoceHeaders > mtu)
    --status.active_mtu;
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
  std::array<UInt128, Flow::kMeters> totals{};
  for (const auto& [flow, first] :
       {std::pair(&tx, meter("tx_bytes")), std::pair(&rx, meter("rx_bytes"))}) {
    flow->read(meters.time, totals);
    for (std::size_t at = 0; at < totals.size(); ++at) meters.values[first + at] += totals[at];
  }
  for (const auto& [counted, count] : events) meters.values[counted] += count;
  for (const auto& [name, event] : recurring) {
    for (const auto& [counted, steps] : event.second)
      meters.values[counted] += event.first.at(meters.time) * steps;
  }
}

void Port::set_link(LinkState link, bool managed, Time now) {
  const bool was_trained = link_ > LinkState::kDown;
  const bool is_trained = link > LinkState::kDown;
  if (was_trained != is_trained) ++events[is_trained ? meter("link_ups") : meter("link_downs")];
  has_lid_ = managed && (has_lid_ || link >= LinkState::kArmed);
  link_ = link;
  update_capacity(now);
}

void Port::set_rate(Rate rate, Time now) {
  rate_ = rate;
  update_capacity(now);
}

void Port::update_capacity(Time now) {
  const std::uint64_t capacity = link_ == LinkState::kUp ? rate_.bits_per_second() : 0;
  tx.set_capacity(capacity, now);
  rx.set_capacity(capacity, now);
}

}  // namespace hcafs::hw
