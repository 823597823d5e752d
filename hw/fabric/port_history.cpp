#include "hw/fabric/port_history.h"

#include "hw/fabric/fabric.h"

namespace hcafs::hw {

PortHistory::PortHistory(Fabric& fabric, PortRef end)
    : fabric_(fabric),
      former_(end),
      peer_(fabric.wiring().port(end).peer),
      rate_(fabric.remote_port(end).cable().rate()),
      goal_(fabric.remote_port(end).cable().goal()),
      link_(fabric.link(end)),
      is_disabled_(fabric.remote_port(end).is_disabled()),
      tx_(fabric.remote_port(end).flow().traffic()) {
  const CounterGroupPtr group = fabric.counters({end}, false);
  const std::vector<std::uint64_t> values = group->sample();
  for (std::size_t at = 0; at < values.size(); ++at)
    counters_.emplace_back(group->set().counters()[at].name, values[at]);
  if (fabric.host_port(peer_) != nullptr) return;
  rx_ = fabric.remote_port(peer_).flow().traffic();
  fabric.remote_port(peer_).keep_totals();
}

void PortHistory::hand_on() const {
  const PortRef end = fabric_.wiring().port(peer_).peer;
  Port* port = fabric_.host_port(end);
  if (port == nullptr) return;
  fabric_.streams().move_end({.remote = former_},
                             {port->adapter().shared_from_this(), port->number()});
  if (port->rate() != rate_) port->set_rate(rate_);
  if (port->cable().goal() != goal_) port->set_link(goal_);
  if (is_disabled_) port->set_link(LinkState::kDisabled);
  // The link may have stopped at INIT for want of a subnet manager.
  if (port->link() > link_ && link_ == LinkState::kInit) port->cable().hold_at_init();
  if (tx_ != Traffic() || rx_ != Traffic()) port->set_traffic(tx_, rx_);
  const CounterGroupPtr group =
      port->is_driven() ? fabric_.counters(fabric_.target_of(end), true) : nullptr;
  for (const auto& [name, value] : counters_) {
    if (const auto index = group ? group->set().find(name) : std::nullopt)
      group->set_value(*index, std::min(value, group->set().counters()[*index].top()));
  }
}

}  // namespace hcafs::hw
