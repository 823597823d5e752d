#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hw/base/subject.h"
#include "hw/fabric/fabric.h"

namespace hcafs::hw {

constexpr std::size_t kMadBytes = 256;

// Where a management datagram has got to.
struct MadArrival {
  Place place;
  // The port that it came in by; on a directed route, that of each hop.
  PortNumber port = 0;
  std::string way_back;
};

// For one that is sent from a port to a LID. Nothing if no port is there to answer.
std::optional<MadArrival> route_mad(Fabric& fabric, const DevicePort& from, Lid lid,
                                    std::string_view request);
// What the agents there say. Only a table of the subnet administrator has another size than
// kMadBytes.
std::string answer_mad(Fabric& fabric, const MadArrival& arrival, std::string_view request);

// For the trace: "Get PortCounters".
std::string mad_name(std::string_view request);

// A node that is not ours, as faults and the trace know it.
class FarNode : public Subject {
 public:
  FarNode(const Fabric& fabric, End end)
      : Subject(nullptr, mix(end.node, "far node")), name_(fabric.name(end)) {}

  [[nodiscard]] std::string path() const override { return name_; }

 private:
  std::string name_;
};

}  // namespace hcafs::hw
