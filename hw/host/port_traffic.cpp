#include "hw/host/port_traffic.h"

#include <span>

namespace hcafs::hw {

void PortTraffic::add_to(Meters& meters) const {
  tx.add_to(meters.time, std::span(meters.values).subspan(meter("tx_bytes")));
  rx.add_to(meters.time, std::span(meters.values).subspan(meter("rx_bytes")));
  streams_out.add_to(meters.time, std::span(meters.values).subspan(meter("tx_bytes")));
  streams_in.add_to(meters.time, std::span(meters.values).subspan(meter("rx_bytes")));
  if (program_errors) program_errors->add_to(meters.values);
  for (const auto& [counted, count] : events) meters.values[counted] += count;
  for (const auto& [frames, pauses] : pauses_)
    meters.values[frames] += pauses.second.at(meters.time);
  for (const auto& [name, event] : recurring) {
    for (const auto& [counted, steps] : event.second)
      meters.values[counted] += event.first.at(meters.time) * steps;
  }
}

void PortTraffic::set_line_rate(std::uint64_t bits_per_second, Time now) {
  line_rate_ = bits_per_second;
  update_capacity(now);
}

void PortTraffic::set_limits(const Limits& limits, Time now) {
  limits_ = limits;
  update_capacity(now);
}

void PortTraffic::set_pauses(Meter frames, EventRate rate, Time now) {
  pauses_[frames].first = rate;
  update_capacity(now);
}

std::uint64_t PortTraffic::unpaused(Meter frames) const {
  const auto found = pauses_.find(frames);
  if (found == pauses_.end()) return line_rate_;
  const EventRate rate = found->second.first;
  const auto whole = static_cast<UInt128>(rate.per.count());
  const UInt128 held =
      std::min(whole, UInt128{rate.events} * static_cast<UInt128>(Duration(kPauseTime).count()));
  return static_cast<std::uint64_t>(line_rate_ * (whole - held) / whole);
}

void PortTraffic::update_capacity(Time now) {
  const bool is_up = line_rate_ != 0;
  const std::uint64_t bus = limits_.bus.value_or(line_rate_);
  // The pause frames that one side receives stop what it sends.
  capacity_ = {std::min(bus, unpaused(meter("rx_prio0_pauses") + kRdmaPriority)),
               std::min(bus, unpaused(meter("tx_prio0_pauses") + kRdmaPriority))};
  if (limits_.legs && is_up) capacity_ = *limits_.legs;
  if (limits_.vf_tx != 0) capacity_.tx = std::min(capacity_.tx, limits_.vf_tx);
  tx.set_capacity(capacity_.tx, now);
  rx.set_capacity(capacity_.rx, now);
  for (auto& [frames, pauses] : pauses_)
    pauses.second.set_rate(is_up ? pauses.first : EventRate(), now);
}

}  // namespace hcafs::hw
