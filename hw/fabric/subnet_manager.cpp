#include "hw/fabric/subnet_manager.h"

#include "hw/fabric/fabric.h"

namespace hcafs::hw {

Lid SubnetManager::lid() const { return fabric_.world().subnet_manager().lid.value_or(first_lid_); }

std::set<Lid> SubnetManager::lids() const {
  std::set<Lid> all =
      fabric_.world().subnet_manager().lid ? std::set<Lid>() : fabric_.lids().stated_manager_lids();
  all.insert(lid());
  return all;
}

bool SubnetManager::runs_at(const MadTarget& place) const {
  if (!fabric_.is_present() || !fabric_.world().subnet_manager().running) return false;
  const std::set<Lid> all = lids();
  return std::any_of(all.begin(), all.end(),
                     [&](Lid each) { return fabric_.lids().find(each) == place; });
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
  fabric_.world().set_subnet_manager(state);
  fabric_.settle_cables();
  for (Host* host : fabric_.hosts()) {
    for (const AdapterPtr& adapter : host->adapters()) {
      for (const auto& port : adapter->ports()) port->settle();
    }
  }
}

void SubnetManager::set_running(bool running) {
  const ManagerState& state = fabric_.world().subnet_manager();
  if (state.running != running) change({running, state.lid});
}

void SubnetManager::move_to(Lid lid) { change({fabric_.world().subnet_manager().running, lid}); }

}  // namespace hcafs::hw
