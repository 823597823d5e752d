#include "hw/host/adapter.h"
#include "hw/host/bond.h"
#include "hw/host/device.h"
#include "hw/host/host.h"
#include "hw/host/netdev.h"
#include "hw/host/pci_function.h"

namespace hcafs::hw {
namespace {

// The adapters whose ports may follow a port of this one.
std::vector<AdapterPtr> dependants_of(const Adapter& adapter) {
  std::vector<AdapterPtr> all = adapter.hosted();
  if (adapter.function()) {
    for (const PciFunctionPtr& vf : adapter.function()->sriov().vfs()) all.push_back(vf->adapter());
  }
  for (const AdapterPtr& leg : adapter.legs()) {
    std::vector<AdapterPtr> of_leg = dependants_of(*leg);
    std::move(of_leg.begin(), of_leg.end(), std::back_inserter(all));
  }
  return all;
}

void update_followers(const Port& port, const Event& event) {
  const auto* link = event.as<event::LinkChanged>();
  const auto* rate = event.as<event::RateSet>();
  if (link == nullptr && rate == nullptr) return;
  for (const AdapterPtr& adapter : dependants_of(port.adapter())) {
    for (const PortNumber number : adapter->spec().port_numbers()) {
      Port& follower = adapter->port(number);
      if (rate != nullptr && follower.parent() == &port) follower.set_rate(rate->rate);
      if (link != nullptr && follower.leader() == &port)
        follower.edit_causes([&](LinkCauses& causes) { causes.followed = link->to; });
    }
  }
}

// A virtual function follows the bond while its physical function is a leg, and else follows that.
void follow_new_leader(const Adapter& function) {
  for (const AdapterPtr& adapter : dependants_of(function)) {
    Port& follower = adapter->port(adapter->spec().first_port());
    if (const Port* leader = follower.leader())
      follower.edit_causes([&](LinkCauses& causes) { causes.followed = leader->link(); });
  }
}

void react_to_port(const Port& port, const Event& event) {
  Adapter& adapter = port.adapter();
  if (const DevicePtr device = adapter.device(); device && event.invalidates(event::kCounters))
    device->show_change(port.number());
  if (event.is<event::MtuChanged>()) adapter.binding().driver().mtu_changed();
  const NetdevPtr netdev = adapter.netdev(port.number());
  if (netdev) netdev->follow_port();
  if (Bond* bond = adapter.bond()) bond->follow_port(adapter, event);
  update_followers(port, event);
  if (netdev) netdev->children().follow_port();
}

}  // namespace

void react_to(const Event& event) {
  if (const auto* change = event.as<event::PortChanged>())
    return react_to_port(change->port, event);

  if (const auto* added = event.as<event::NetdevAdded>()) {
    Adapter& adapter = *added->netdev.adapter();
    if (Bond* bond = adapter.bond()) bond->follow_new_netdev(adapter);
  } else if (const auto* removed = event.as<event::NetdevRemoved>()) {
    const Adapter& adapter = *removed->netdev.adapter();
    if (Bond* bond = adapter.bond()) bond->follow_removed_netdev(adapter);
    removed->netdev.children().remove_all();
  } else if (const auto* leg = event.as<event::LegChanged>()) {
    follow_new_leader(*leg->netdev.adapter());
  } else if (const auto* flags = event.as<event::NetdevFlagsChanged>()) {
    flags->netdev.children().set_up(flags->netdev.is_up());
  } else if (const auto* registered = event.as<event::DeviceAdded>()) {
    registered->device->adapter()->resets().forget_failure();
  }
}

}  // namespace hcafs::hw
