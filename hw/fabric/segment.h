#pragma once

#include <string>

namespace hcafs::hw {

class Fabric;
class Netdev;

// The broadcast domain of a netdev. IP flows between the netdevs of one segment.
struct Segment {
  // It is empty for a netdev that carries no packets of its own, such as the leg of a bond.
  std::string name;
  // Two limited members of an InfiniBand partition cannot reach each other.
  bool is_limited = false;

  bool operator==(const Segment&) const = default;
};

// All Ethernet ports share one segment, apart from the VLANs of virtual functions. An IPoIB segment
// is one partition on the switches that live links join.
Segment segment_of(Fabric& fabric, const Netdev& netdev);

}  // namespace hcafs::hw
