#pragma once

#include <set>

#include "hw/fabric/mad_target.h"
#include "hw/host/world.h"

namespace hcafs::hw {

class Fabric;

// The manager of one subnet: where it runs, and which links it can take past INIT.
class SubnetManager {
 public:
  SubnetManager(Fabric& fabric, std::string subnet) : fabric_(fabric), subnet_(std::move(subnet)) {}

  // The LID that it has until it is moved.
  void start_at(Lid lid) { first_lid_ = lid; }
  // While no subnet manager runs, ACTIVE ports stay ACTIVE, and ports that train stop at INIT.
  void set_running(bool running);
  // As when another subnet manager takes over. A port learns the new LID once it is ARMED.
  void move_to(Lid lid);

  [[nodiscard]] Lid lid() const;
  // Until the default subnet's manager is moved, it also has each sm_lid that a topology states.
  [[nodiscard]] bool has_lid(Lid lid) const;
  [[nodiscard]] bool runs_at(const MadTarget& place) const;
  // SMInfo's activity count, which grows with time and with each query.
  std::uint32_t count_activity();

  // Whether links that are at least in INIT lead from the subnet manager to that port.
  [[nodiscard]] bool reaches(PortRef end) const;
  void note_remote_change() { reaches_all_ = false; }

 private:
  void change(const ManagerState& state) const;

  [[nodiscard]] ManagerState state() const;

  Fabric& fabric_;
  std::string subnet_;
  Lid first_lid_ = 1;
  std::uint32_t queries_ = 0;
  bool has_moved_ = false;
  // True until a link between two remote ports has changed.
  bool reaches_all_ = true;
};

}  // namespace hcafs::hw
