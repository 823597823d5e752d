#include "hw/host/host.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {

void Host::react(const Event& event) {
  if (const auto* change = event.as<event::PortChanged>()) follow_port(*change, event);
  const auto follow_netdev = [&](const Netdev& netdev) {
    const PciFunctionPtr& function = netdev.function();
    if (const PciFunctionPtr bond = function->role() == Role::kBond ? function : function->master())
      settle_bond(bond);
  };
  if (const auto* added = event.as<event::NetdevAdded>()) {
    const PciFunctionPtr& function = added->netdev.function();
    if (const PciFunctionPtr bond = function->master()) pass_on_settings(*bond, function);
    for (const PciFunctionPtr& leg : function->legs()) pass_on_settings(*function, leg);
    follow_netdev(added->netdev);
  }
  if (const auto* removed = event.as<event::NetdevRemoved>()) {
    follow_netdev(removed->netdev);
    follow_parent_netdev(removed->netdev);
  }
  if (const auto* flags = event.as<event::NetdevFlagsChanged>())
    follow_parent_netdev(flags->netdev);
  // Binding the auxiliary driver by hand mends a reset whose probe failed.
  if (const auto* added = event.as<event::DeviceAdded>()) {
    added->device->function()->attached_.with([](PciFunction::Attached& now) {
      if (now.reset == PciFunction::ResetState::kFailed) now.reset = PciFunction::ResetState::kIdle;
    });
  }
  // A cache that was filled a moment before the pause would stay that moment behind for good.
  if (event.is<event::ClockPaused>()) {
    for (const DevicePtr& device : inventory_.devices()) device->expire_caches();
  }
}

void Host::follow_port(const event::PortChanged& change, const Event& event) {
  const PciFunction& function = change.function;
  const DevicePtr device = function.device();
  if (device && event.is<event::LinkChanged, event::RateSet, event::TrafficSet, event::ErrorRaised,
                         event::ErrorRateSet, event::PauseSet, event::CapacitySet>())
    device->expire_caches(change.port);
  if (event.is<event::MtuChanged>()) function.driver->mtu_changed();
  if (const auto* set = event.as<event::LidChanged>())
    identities_.reserve_lid(set->lid, function.spec().port(change.port).lid_mask_count);
  if (const NetdevPtr netdev = function.netdev(change.port)) netdev->follow_port();

  const bool is_bond = function.role() == Role::kBond;
  const PciFunctionPtr bond =
      is_bond && !function.is_gone() ? function.hosting_function().master() : function.master();
  if (bond) settle_bond(bond);
  if (event.is<event::MtuChanged, event::MacChanged>()) {
    for (const PciFunctionPtr& leg : function.legs()) pass_on_settings(function, leg);
  }

  const auto* link = event.as<event::LinkChanged>();
  const auto* rate = event.as<event::RateSet>();
  if (rate == nullptr && (link == nullptr || link->from == link->to) &&
      !event.is<event::PkeyChanged>())
    return;
  std::vector<PciFunctionPtr> followers = dependants(function);
  for (const PciFunctionPtr& leg : function.legs()) {
    for (PciFunctionPtr& each : dependants(*leg)) followers.push_back(std::move(each));
  }
  for (const PciFunctionPtr& each : followers) {
    for (const PortNumber number : each->spec().port_numbers()) {
      const auto [ahead, ahead_port] =
          rate != nullptr ? each->parent_port(number) : each->followed(number);
      if (ahead.get() != &function || ahead_port != change.port) continue;
      const PortControl follower(each, number);
      if (rate != nullptr) follower.set_rate(rate->rate);
      if (link != nullptr)
        follower.set_causes([&](LinkCauses& causes) { causes.followed = link->to; });
      if (const NetdevPtr netdev = each->netdev(number)) netdev->follow_port();
    }
  }
}

}  // namespace hcafs::hw
