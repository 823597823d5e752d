#include "hw/fabric/fabric.h"

namespace hcafs::hw {

Lid Fabric::manager_lid() const {
  return host_.world().subnet_manager.get().lid.value_or(state_.first_manager_lid);
}

std::set<Lid> Fabric::manager_lids() {
  std::set<Lid> lids =
      host_.world().subnet_manager.get().lid ? std::set<Lid>() : own_lids().managers;
  lids.insert(manager_lid());
  return lids;
}

bool Fabric::runs_manager(const Place& place) {
  if (!spec_.is_present || !host_.world().subnet_manager.get().running) return false;
  const std::set<Lid> lids = manager_lids();
  return std::any_of(lids.begin(), lids.end(), [&](Lid lid) { return find(lid) == place; });
}

std::uint32_t Fabric::count_activity() {
  return static_cast<std::uint32_t>(host_.world().clock.now() / std::chrono::seconds(1)) +
         ++state_.manager_questions;
}

bool Fabric::is_managed(End end) {
  // Until a cable between other nodes has been touched, all is in reach.
  if (!state_.has_been_cut) return true;
  const auto manager = find(manager_lid());
  return !manager || !manager->end ||
         ((manager->own.device || link(manager->end) >= LinkState::kInit) &&
          routes_.joins(end, manager->end, LinkState::kInit));
}

// A subnet manager's sweep configures each port that it can reach.
void Fabric::sweep() {
  for (const End end : std::set(state_.waiting)) settle(end);
  for (End own{0}; own.node < wiring_.nodes.size(); ++own.node) {
    for (own.port = 0; node(own).function && own.port <= node(own).last_port(); ++own.port)
      follow_far_end(own);
  }
}

void Fabric::sweep_host() {
  sweep();
  for (const PciFunctionPtr& function : host_.inventory().adapters()) {
    for (const PortNumber port : function->spec().port_numbers())
      PortControl(function, port).settle();
  }
}

void Fabric::set_manager_running(bool running) {
  const bool was_running = host_.world().subnet_manager.with(
      [&](SubnetManager& manager) { return std::exchange(manager.running, running); });
  if (was_running == running) return;
  host_.world().emit({event::SubnetManagerChanged{running}});
  sweep_host();
}

void Fabric::move_manager(Lid lid) {
  host_.world().subnet_manager.with([&](SubnetManager& manager) { manager.lid = lid; });
  sweep_host();
}

}  // namespace hcafs::hw
