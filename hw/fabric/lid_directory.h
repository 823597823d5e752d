#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "hw/fabric/mad_target.h"

namespace hcafs::hw {

class Fabric;

// Which port of the subnet answers to which LID.
class LidDirectory {
 public:
  explicit LidDirectory(Fabric& fabric) : fabric_(fabric) {}

  // The ports of the simulated hosts that answer to a LID.
  std::span<const DevicePort> host_ports_at(Lid lid);
  // The port that answers to a LID. If several do, it is the first that is ACTIVE.
  std::optional<MadTarget> find_port(Lid lid);
  // The same, but the first switch also answers to a LID at which ports expect the subnet manager.
  std::optional<MadTarget> find(Lid lid);
  // Every port of a switch has the switch's LID.
  [[nodiscard]] Lid lid(PortRef end) const;
  Lid highest();
  // The sm_lid that the topologies give the hosts' ports.
  const std::set<Lid>& stated_manager_lids() { return host_lids().managers; }

  // "lid:17", or the description of a node that has no LID.
  [[nodiscard]] std::string name(PortRef end) const;
  // "lid:17/3"
  [[nodiscard]] std::string label(PortRef end) const {
    return fmt::format("{}/{}", name(end), end.port);
  }

  // Notes the LIDs that the wiring gives a remote port.
  void add(PortRef end);
  // Gives a LID to a remote port that has none, as a subnet manager does.
  void assign_if_missing(PortRef end);
  Lid take_spare();
  // Call it after each event that invalidates LIDs.
  void forget_host_ports() { host_lids_.reset(); }

 private:
  struct HostLids {
    std::unordered_map<Lid, std::vector<DevicePort>> ports;
    std::set<Lid> managers;
    Lid highest = 0;
  };

  const HostLids& host_lids();

  Fabric& fabric_;
  // Remote ports, by LID.
  std::vector<PortRef> remote_;
  std::optional<HostLids> host_lids_;
  Lid spare_ = kLastUnicastLid;
};

}  // namespace hcafs::hw
