#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "hw/fabric/wiring.h"

namespace hcafs::hw {

class Fabric;

// Finds a switch port for each InfiniBand port of the hosts, and adds switches when none is free.
class Cabling {
 public:
  explicit Cabling(Fabric& fabric) : fabric_(fabric) {}

  // Makes the fat tree if the spec asks for one, and cables the adapters that the hosts start with.
  void start(const FabricSpec& spec, const std::vector<AdapterPtr>& adapters);
  // For a host that is built later. Its adapters take the cables of those nodes, which become
  // placeholders.
  void take_over(const std::vector<std::uint32_t>& nodes, const std::vector<AdapterPtr>& adapters);
  void plug(const AdapterPtr& adapter);
  void unplug(const Adapter& adapter);

  // kNoNode if the adapter has no cable to the fabric.
  [[nodiscard]] std::uint32_t node_of(const Adapter& adapter) const;
  // The subnet manager runs on this switch, unless some port has the manager's LID.
  [[nodiscard]] std::uint32_t first_switch(const std::string& subnet) const;

 private:
  // Where one subnet has room to grow.
  struct Room {
    // Switch ports for further adapters, and for further switches.
    std::set<PortRef> free_ports;
    std::deque<PortRef> uplinks;
    std::uint32_t first_switch = kNoNode;
  };

  // Notes the placeholders, the LIDs and the free switch ports of the wiring.
  void survey();
  void attach(const AdapterPtr& adapter);
  void settle(std::uint32_t node) const;
  PortRef take_free_port(const std::string& subnet, Speed speed);
  void add_aggregation_node(std::uint32_t switch_node);

  Fabric& fabric_;
  std::unordered_map<const Adapter*, std::uint32_t> node_of_;
  // The nodes of adapters that have been removed.
  std::vector<std::uint32_t> spare_nodes_;
  // By port GUID.
  std::map<Guid, PortRef> placeholders_;
  // By the host's port that has taken the placeholder's cable.
  std::map<PortRef, PortRef> taken_placeholders_;
  // By the name of the subnet.
  std::map<std::string, Room> rooms_;
  std::uint32_t added_switches_ = 0;
  Lid aggregation_lid_ = 0x9fff;
  Speed fastest_ = Speed::kSdr;
};

}  // namespace hcafs::hw
