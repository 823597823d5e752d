#include "hw/fabric/remote_port.h"

#include "hw/fabric/fabric.h"

namespace hcafs::hw {
namespace {

// What one end of a cable counts, and what that is at the other end.
constexpr std::pair<Meter, Meter> kMirroredMeters[] = {{meter("tx_bytes"), meter("rx_bytes")},
                                                       {meter("rx_bytes"), meter("tx_bytes")},
                                                       {meter("tx_packets"), meter("rx_packets")},
                                                       {meter("rx_packets"), meter("tx_packets")}};

}  // namespace

RemotePort::RemotePort(Fabric& fabric, PortRef end)
    : CableEnd(std::make_shared<Cable>(fabric.world(), true, fabric.wiring().port(end).rate,
                                       LinkState::kDown),
               false),
      fabric_(fabric),
      end_(end) {}

PortRef RemotePort::peer() const { return fabric_.wiring().port(end_).peer; }

Port* RemotePort::host_peer() const { return dynamic_cast<Port*>(cable().other_end(*this)); }

RemotePort* RemotePort::remote_peer() const {
  return dynamic_cast<RemotePort*>(cable().other_end(*this));
}

Time RemotePort::now() const { return fabric_.world().clock.now(); }

bool RemotePort::is_driven() const { return peer() && !fabric_.node(end_).is_placeholder; }

LinkState RemotePort::highest_link() const {
  return is_driven() && !is_disabled() ? LinkState::kUp : LinkState::kDown;
}

LinkState RemotePort::trained_link() const {
  const CableEnd* other = cable().other_end(*this);
  return is_driven() && other != nullptr && other->is_driven() ? cable().link() : LinkState::kDown;
}

void RemotePort::start() {
  link_ = trained_link();
  follow_rate();
}

LinkState RemotePort::link_on_fabric() const {
  if (is_disabled()) return LinkState::kDisabled;
  return end_.port == 0 && fabric_.node(end_).is_switch() ? LinkState::kUp : trained_link();
}

std::string_view RemotePort::obstacle() const {
  if (!peer() || fabric_.node(peer()).is_placeholder) return "it has no cable";
  if (link_on_fabric() <= LinkState::kDown) return "the port at the other end is down";
  return fabric_.world().subnet_manager(cable().subnet).running
             ? "no link leads to the subnet manager"
             : "the subnet manager is down";
}

void RemotePort::take_over_reports() {
  reports_ = true;
  if (RemotePort* other = remote_peer()) other->reports_ = false;
}

void RemotePort::report(const PortEvent& what) const {
  fabric_.world().emit({event::FarPortChanged{fabric_.lids().label(end_), what}});
}

void RemotePort::set_disabled(bool is_disabled) {
  if (is_disabled == this->is_disabled()) return;
  CableEnd::set_disabled(is_disabled);
  fabric_.world().emit({event::FarPortEnabled{fabric_.lids().label(end_), !is_disabled}});
}

void RemotePort::follow_link() {
  const LinkState to = trained_link();
  const LinkState from = std::exchange(link_, to);
  if (from == to) return;
  if (to == LinkState::kDown) ++totals_[meter("link_downs")];
  if (remote_peer() == nullptr) return;
  follow_rate();
  if (to >= LinkState::kArmed) fabric_.lids().assign_if_missing(end_);
  if (reports_) report_link(from, to);
}

void RemotePort::report_link(LinkState from, LinkState to) const {
  const bool is_trunk = fabric_.node(end_).is_switch() && fabric_.node(peer()).is_switch();
  if (is_trunk) fabric_.routes().forget(std::min(from, to));
  SubnetManager& manager = fabric_.manager(cable().subnet);
  manager.note_remote_change();
  report(event::LinkChanged{from, to});
  // The subnet manager may reach more ports now, or fewer.
  if (from != LinkState::kDown && to != LinkState::kDown) return;
  const auto place = fabric_.lids().find(manager.lid());
  if (is_trunk || (place && (place->end == end_ || place->end == peer()))) fabric_.settle_cables();
}

void RemotePort::follow_rate() {
  tx_.set_capacity(link_ == LinkState::kUp ? cable().rate().bits_per_second() : 0, now());
}

void RemotePort::set_rate(Rate rate) {
  if (!peer()) fabric_.wiring().port(end_).idle_rate = rate;
  cable().set_rate(rate);
  if (host_peer() == nullptr) report(event::RateSet{rate});
}

void RemotePort::set_traffic(const std::optional<Traffic>& tx, const std::optional<Traffic>& rx) {
  if (Port* port = host_peer()) return port->set_traffic(rx, tx);
  const auto offer = [time = now()](RemotePort& sender, const std::optional<Traffic>& traffic) {
    if (traffic) sender.tx_.set_traffic(*traffic, time);
    return sender.tx_.traffic().bits_per_second;
  };
  report(event::TrafficSet{offer(*this, tx), offer(*remote_peer(), rx)});
}

Meters RemotePort::meters() const {
  Meters meters{.time = now()};
  if (const Port* port = host_peer()) {
    const Meters of_host = port->adapter().meters(port->number());
    for (const auto& [there, here] : kMirroredMeters) meters.values[here] = of_host.values[there];
  } else if (const RemotePort* other = remote_peer()) {
    tx_.add_to(meters.time, std::span(meters.values).subspan(meter("tx_bytes")));
    streams.add_to(meters.time, std::span(meters.values).subspan(meter("tx_bytes")));
    other->streams.add_to(meters.time, std::span(meters.values).subspan(meter("rx_bytes")));
    other->tx_.add_to(meters.time, std::span(meters.values).subspan(meter("rx_bytes")));
  }
  for (const auto& [counted, total] : totals_) meters.values[counted] += total;
  return meters;
}

void RemotePort::keep_totals() {
  const Meters present = meters();
  for (const auto& [there, here] : kMirroredMeters) totals_[here] = present.values[here];
  tx_ = {};
  streams = {};
}

}  // namespace hcafs::hw
