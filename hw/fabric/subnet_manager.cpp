#include "hw/fabric/subnet_manager.h"

#include "hw/fabric/fabric.h"

namespace hcafs::hw {

ManagerState SubnetManager::state() const { return fabric_.world().subnet_manager(subnet_); }

Lid SubnetManager::lid() const { return state().lid.value_or(first_lid_); }

bool SubnetManager::has_lid(Lid lid) const {
  return lid == this->lid() || (!state().lid && fabric_.lids().stated_manager_lids().contains(lid));
}

bool SubnetManager::runs_at(const MadTarget& place) const {
  if (!fabric_.is_present() || !state().running) return false;
  LidDirectory& lids = fabric_.lids();
  if (lids.find(lid()) == place) return true;
  const auto& stated = lids.stated_manager_lids();
  return !state().lid && std::any_of(stated.begin(), stated.end(), [&](const auto& each) {
    return each.first != lid() && lids.find(each.first) == place;
  });
}

std::uint32_t SubnetManager::count_activity() {
  return static_cast<std::uint32_t>(fabric_.world().clock.now() / std::chrono::seconds(1)) +
         ++queries_;
}

bool SubnetManager::reaches(PortRef end) const {
  if (reaches_all_) return true;
  const auto place = fabric_.lids().find(lid());
  return !place || !place->end ||
         ((place->own.device || fabric_.link(place->end) >= LinkState::kInit) &&
          fabric_.routes().joins(end, place->end, LinkState::kInit));
}

void SubnetManager::change(const ManagerState& state) const {
  fabric_.world().set_subnet_manager(subnet_, state);
  fabric_.settle_cables();
  for (Host* host : fabric_.hosts()) {
    for (const AdapterPtr& adapter : host->adapters()) {
      for (const auto& port : adapter->ports()) port->settle();
    }
  }
}

void SubnetManager::set_running(bool running) {
  if (state().running == running) return;
  // A host that is built later could not learn of the move from a manager that is down.
  if (has_moved_) fabric_.wake_all(RealTime::max());
  change({running, state().lid});
}

void SubnetManager::move_to(Lid lid) {
  has_moved_ = true;
  change({state().running, lid});
}

}  // namespace hcafs::hw
