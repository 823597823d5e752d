#pragma once

#include "hw/counters/flow.h"
#include "hw/fabric/wiring.h"

namespace hcafs::hw {

class Fabric;

// What commands have done to a port of a remote node. When someone enters that node's host, the
// host's port goes on from there.
class PortHistory {
 public:
  // Call it before the host's port takes the cable. `end` must be live, and have a cable.
  PortHistory(Fabric& fabric, PortRef end);

  // Call it afterwards.
  void hand_on() const;

 private:
  Fabric& fabric_;
  PortRef former_;
  // The other end of the cable.
  PortRef peer_;
  Rate rate_;
  LinkState goal_;
  LinkState link_;
  bool is_disabled_;
  Traffic tx_;
  Traffic rx_;
  std::vector<std::pair<std::string, std::uint64_t>> counters_;
};

}  // namespace hcafs::hw
