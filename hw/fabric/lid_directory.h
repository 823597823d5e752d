#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "hw/fabric/mad_target.h"

namespace hcafs::hw {

class Fabric;

// Which port answers to which LID. All subnets share one range of LIDs, so a LID names one port.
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
  // The sm_lid that the topologies give the hosts' ports in the default subnet, and how many
  // ports have each.
  const std::map<Lid, std::size_t>& stated_manager_lids();

  // "lid:17", or the description of a node that has no LID.
  [[nodiscard]] std::string name(PortRef end) const;
  // "lid:17/3"
  [[nodiscard]] std::string label(PortRef end) const {
    return fmt::format("{}/{}", name(end), end.port);
  }

  // Notes the LIDs that the wiring gives a remote port.
  void add(PortRef end);
  void remove(PortRef end);
  // Gives a LID to a remote port that has none, as a subnet manager does.
  void assign_if_missing(PortRef end);
  Lid take_spare();
  // Call it for a new host, and after each of its events that invalidates LIDs.
  void forget_ports_of(Host& host);

 private:
  // What one host has added to `host_ports_` and `managers_`.
  struct Listed {
    std::vector<Lid> lids;
    std::vector<Lid> managers;
    bool is_stale = false;
  };

  void set_remote(PortRef end, PortRef value);
  // Lists the ports of the hosts that have changed.
  void refresh();

  Fabric& fabric_;
  // Remote ports, by LID.
  std::vector<PortRef> remote_;
  std::map<Lid, std::vector<DevicePort>> host_ports_;
  std::map<Lid, std::size_t> managers_;
  std::unordered_map<const Host*, Listed> listed_;
  std::vector<Host*> stale_;
  Lid spare_ = kLastUnicastLid;
};

}  // namespace hcafs::hw
