#pragma once

#include "hw/fabric/fabric.h"

namespace hcafs::hw {

// What an agent says of a node and a port, whether they belong to a simulated host or are remote.

struct NodeFacts {
  NodeType type = NodeType::kCa;
  unsigned ports = 0;
  Guid guid;
  Guid sys_image_guid;
  std::uint32_t vendor = 0;
  std::uint16_t device = 0;
  std::uint8_t revision = 0;
  std::uint32_t partitions = 0;
  std::string description;
};

struct PortFacts {
  PortStatus status;
  // What it runs at when nothing is wrong.
  Rate best;
  Guid guid;
  std::uint64_t subnet_prefix = kLinkLocalPrefix;
  std::uint8_t lmc = 0;
  std::uint8_t sm_sl = 0;
  std::uint32_t gid_table = 0;
};

NodeFacts node_facts(const Fabric& fabric, const MadTarget& place);
PortFacts port_facts(Fabric& fabric, const MadTarget& place);
[[nodiscard]] bool is_switch(const Fabric& fabric, const MadTarget& place);

}  // namespace hcafs::hw
