#include "hw/host/bond.h"

#include "hw/host/adapter.h"
#include "hw/host/bond_status.h"
#include "hw/host/host.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {
namespace {

// Each leg carries the part of the bond's traffic that its capacity is of the whole.
void share_traffic(const PortTraffic& bond, Port& leg, PortTraffic::Capacity part) {
  const auto share = [](const Flow& flow, std::uint64_t own, std::uint64_t all) {
    Traffic traffic = flow.traffic();
    traffic.bits_per_second =
        all == 0 ? 0 : static_cast<std::uint64_t>(UInt128{traffic.bits_per_second} * own / all);
    return traffic;
  };
  leg.edit_traffic([&](PortTraffic& traffic, Time now) {
    traffic.tx.set_traffic(share(bond.tx, part.tx, bond.capacity().tx), now);
    traffic.rx.set_traffic(share(bond.rx, part.rx, bond.capacity().rx), now);
    return event::TrafficShared();
  });
}

}  // namespace

AdapterPtr Bond::master() const {
  AdapterPtr adapter = master_.lock();
  return adapter && adapter->netdev(1) ? adapter : nullptr;
}

std::vector<AdapterPtr> Bond::functions(bool are_released) const {
  std::vector<AdapterPtr> present;
  for (const auto& [devfn, weak] : legs_) {
    if (AdapterPtr leg = weak.lock();
        leg && leg->netdev(1) && released_.contains(devfn) == are_released)
      present.push_back(std::move(leg));
  }
  return present;
}

bool Bond::has_released(const Adapter& function) const {
  return released_.contains(function.function()->address().devfn);
}

Status Bond::enslave(const AdapterPtr& leg) {
  const bool is_first = legs_.empty();
  legs_[leg->function()->address().devfn] = leg;
  if (is_first)
    TRY(leg->host().chassis().plug_hosted(leg, AdapterKind::kBond, leg->spec().variant("bond")));
  follow_new_netdev(*leg);
  return {};
}

void Bond::release(Adapter& leg) {
  if (has_released(leg)) return;
  Netdev& netdev = *leg.netdev(1);
  const bool was_active = leg_status(netdev).is_active;
  const bool was_split = is_split();
  released_.insert(leg.function()->address().devfn);
  leg.host().emit({event::LegChanged{netdev, *master()->netdev(1), false, was_active}});
  netdev.set_up(false);
  Port& port = leg.port(1);
  share_traffic(master()->port(1).traffic(), port, {});
  port.set_mac(port.identity().mac);
  port.set_mtu(port.spec().mtu);
  settle();
  if (!was_split) replace_devices();
}

void Bond::take_back(Adapter& function) {
  if (!has_released(function)) return;
  Netdev& netdev = *function.netdev(1);
  // The bonding driver takes only a netdev that is down. In two modes, it starts as a backup.
  netdev.set_up(false);
  released_.erase(function.function()->address().devfn);
  pass_on_settings(function);
  const BondMode mode = function.spec().bond.value().mode;
  const bool is_active = mode != BondMode::kActiveBackup && mode != BondMode::kLacp;
  function.host().emit({event::LegChanged{netdev, *master()->netdev(1), true, is_active}});
  netdev.set_up(true);
  settle();
  if (!is_split()) replace_devices();
}

void Bond::replace_devices() const {
  std::vector<AdapterPtr> all = {master()};
  for (const auto& [devfn, weak] : legs_) all.push_back(weak.lock());
  // A driver that is in a reset, or that is bound later, registers the right device by itself.
  std::erase_if(all, [](const AdapterPtr& each) {
    return !each || !each->binding().is_bound() || each->resets().has_crashed() ||
           each->resets().state() != Resets::State::kIdle;
  });
  for (const AdapterPtr& each : all) each->binding().driver().stop_rdma();
  // As after any probe that fails, there is no device if another has taken its name.
  for (const AdapterPtr& each : all) static_cast<void>(each->binding().driver().start_rdma());
}

void Bond::pass_on_settings(const Adapter& leg) {
  const AdapterPtr bond = leg.master();
  if (!bond) return;
  leg.port(1).set_mac(bond->port(1).mac());
  leg.port(1).set_mtu(bond->port(1).mtu());
}

void Bond::follow_new_netdev(const Adapter& member) {
  if (member.function()) pass_on_settings(member);
  for (const AdapterPtr& leg : member.legs()) pass_on_settings(*leg);
  if (master()) settle();
}

void Bond::follow_removed_netdev(const Adapter& member) {
  if (master() || member.kind() == AdapterKind::kBond) settle();
}

void Bond::follow_port(const Adapter& member, const Event& event) {
  if (master()) settle();
  if (!event.is<event::MtuChanged, event::MacChanged>()) return;
  for (const AdapterPtr& leg : member.legs()) pass_on_settings(*leg);
}

std::vector<AdapterPtr> Bond::choose_legs(const Adapter& master) {
  std::vector<AdapterPtr> working = legs();
  std::erase_if(working,
                [](const AdapterPtr& leg) { return leg->port(1).link() != LinkState::kUp; });
  if (master.spec().bond.value().mode != BondMode::kActiveBackup) return working;

  // The bond has no primary leg, so the active leg stays active for as long as it works.
  if (AdapterPtr active = active_leg(); is_one_of(working, active)) return {std::move(active)};
  working.resize(std::min<std::size_t>(working.size(), 1));
  active_leg_ = working.empty() ? nullptr : working.front();
  if (const NetdevPtr netdev = master.netdev(1); netdev && !working.empty())
    master.host().emit({event::ActiveLegChanged{*netdev, *working.front()->netdev(1)}});
  return working;
}

void Bond::settle() {
  const AdapterPtr bond = master_.lock();
  // The changes that this makes to the ports would call it again.
  if (is_settling_ || !bond || bond->is_gone()) return;
  const RaisedFlag settling(is_settling_);

  const std::vector<AdapterPtr> working = choose_legs(*bond);
  PortTraffic::Capacity sum;
  for (const AdapterPtr& leg : working) {
    sum.tx += leg->port(1).traffic().capacity().tx;
    sum.rx += leg->port(1).traffic().capacity().rx;
  }
  Port& port = bond->port(1);
  // mlx5 asks only the first function for the rate, even while that function has no link.
  if (const Rate rate = bond->parent()->port(1).status().rate;
      rate != port.rate() && !working.empty())
    port.set_rate(rate);
  port.edit_limits([&](PortTraffic::Limits& limits) { limits.legs = sum; });
  port.edit_causes([&](LinkCauses& causes) {
    causes.followed = working.empty() ? LinkState::kDown : LinkState::kUp;
  });
  for (const AdapterPtr& leg : legs()) {
    share_traffic(
        port.traffic(), leg->port(1),
        is_one_of(working, leg) ? leg->port(1).traffic().capacity() : PortTraffic::Capacity());
  }
}

}  // namespace hcafs::hw
