#include "hw/host/host.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {

void Host::react(const Event& event) {
  if (const auto* change = event.as<event::PortChanged>()) follow_port(*change, event);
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
                         event::ErrorRateSet, event::PauseSet, event::BusLimitSet>())
    device->expire_caches(change.port);
  if (event.is<event::MtuChanged>()) function.driver->mtu_changed();
  if (const auto* set = event.as<event::LidChanged>())
    identities_.reserve_lid(set->lid, function.spec().port(change.port).lid_mask_count);
  if (const NetdevPtr netdev = function.netdev(change.port)) netdev->follow_port();

  const auto* link = event.as<event::LinkChanged>();
  const auto* rate = event.as<event::RateSet>();
  if (rate == nullptr && (link == nullptr || link->from == link->to)) return;
  for (const PciAddress address : function.vfs()) {
    const PortControl vf(inventory_.function(address), change.port);
    if (!vf.function() || !vf.function()->spec().has_port(change.port)) continue;
    if (rate != nullptr) vf.set_rate(rate->rate);
    if (link != nullptr)
      vf.set_causes([&](LinkCauses& causes) { causes.physical_function = link->to; });
  }
}

}  // namespace hcafs::hw
