#include <sys/syslog.h>

#include <algorithm>

#include "hw/host/host.h"
#include "hw/host/netdev.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {
namespace {

bool is_leg_up(const PciFunctionPtr& leg) { return leg->status(1).link == LinkState::kUp; }

Port::Capacity capacity_of(const PciFunction& function) {
  return function.with_port(1, [](const Port& port) { return port.capacity(); });
}

// Each leg carries the part of the bond's traffic that its capacity is of the whole.
void share_traffic(const PciFunctionPtr& bond, const PciFunctionPtr& leg, Port::Capacity part) {
  const Port::Capacity whole = capacity_of(*bond);
  auto [tx, rx] = PortControl(bond, 1).traffic();
  const auto scale = [](Traffic& traffic, std::uint64_t own, std::uint64_t all) {
    traffic.bits_per_second =
        all == 0 ? 0 : static_cast<std::uint64_t>(UInt128{traffic.bits_per_second} * own / all);
  };
  scale(tx, part.tx, whole.tx);
  scale(rx, part.rx, whole.rx);
  leg->change_port(1, [&, sent = tx, received = rx](Port& port, Time now) {
    port.tx.set_traffic(sent, now);
    port.rx.set_traffic(received, now);
    return event::Unchanged();
  });
}

}  // namespace

Status Host::enslave(const PciFunctionPtr& leg) {
  const PciLocation& location = leg->pci().value();
  const bool is_first = location.card->with([&](Card& card) {
    const bool was_empty = card.legs.empty();
    card.legs[location.address.devfn] = leg;
    return was_empty;
  });
  if (is_first) TRY(install_hosted(leg->spec().variant("bond"), {Role::kBond, leg}));
  if (const PciFunctionPtr bond = leg->master()) {
    pass_on_settings(*bond, leg);
    settle_bond(bond);
  }
  return {};
}

void Host::settle_bond(const PciFunctionPtr& bond) {
  // What this changes on the legs would call it again.
  if (std::exchange(is_settling_bond_, true)) return;
  const std::vector<PciFunctionPtr> legs = bond->legs();
  std::vector<PciFunctionPtr> working;
  std::copy_if(legs.begin(), legs.end(), std::back_inserter(working), is_leg_up);

  const NetdevPtr master = bond->netdev(1);
  if (bond->spec().bond.value().mode == BondMode::kActiveBackup) {
    // With no primary, the active leg stays so for as long as it works.
    const PciFunctionPtr before = bond->active_leg();
    const bool stays = std::find(working.begin(), working.end(), before) != working.end();
    if (!working.empty()) working = {stays ? before : working.front()};
    bond->card().with(
        [&](Card& shared) { shared.active_leg = working.empty() ? nullptr : working.front(); });
    if (master && !stays && !working.empty())
      world_.emit({event::KernelMessage{
          LOG_INFO, fmt::format("{}: (slave {}): making interface the new active one",
                                master->name(), working.front()->netdev(1)->name())}});
  }

  Port::Capacity sum;
  for (const PciFunctionPtr& leg : working) {
    sum.tx += capacity_of(*leg).tx;
    sum.rx += capacity_of(*leg).rx;
  }
  const PortControl port(bond, 1);
  // mlx5 asks the first function alone for the rate, even while that has no link.
  if (const Rate rate = bond->hosting_function().status(1).rate;
      rate != port.rate() && !working.empty())
    port.set_rate(rate);
  bond->change_port(1, [&](Port& state, Time now) {
    state.set_leg_capacity(sum, now);
    return event::CapacitySet();
  });
  port.set_causes([&](LinkCauses& causes) {
    causes.followed = working.empty() ? LinkState::kDown : LinkState::kUp;
  });

  for (const PciFunctionPtr& leg : legs) {
    const bool works = std::find(working.begin(), working.end(), leg) != working.end();
    share_traffic(bond, leg, works ? capacity_of(*leg) : Port::Capacity());
  }
  is_settling_bond_ = false;
}

void Host::pass_on_settings(const PciFunction& bond, const PciFunctionPtr& leg) {
  const auto [mac, mtu] =
      bond.with_port(1, [](const Port& state) { return std::pair(state.mac, state.mtu); });
  PortControl(leg, 1).set_mac(mac);
  PortControl(leg, 1).set_mtu(mtu);
}

}  // namespace hcafs::hw
