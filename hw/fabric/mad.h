#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "hw/fabric/fabric.h"
#include "hw/sim/subject.h"

namespace hcafs::hw {

constexpr std::size_t kMadBytes = 256;
// The header that all management classes have in common.
constexpr std::size_t kMadHeaderBytes = 24;

// Where a management datagram has got to.
struct MadArrival {
  MadTarget place;
  // The port that it came in by; on a directed route, that of each hop.
  PortNumber port = 0;
  std::string way_back;
};

// For one that is sent from a port to a LID. Nothing if no port is there to answer.
std::optional<MadArrival> route_mad(Fabric& fabric, const DevicePort& from, Lid lid,
                                    std::string_view request);
// Works on what the agents there say, and returns nullopt if it has more to do at `deadline`. Call
// it inside World::change until it returns the reply. Only a table of the subnet
// administrator can take several calls, or have another size than kMadBytes.
using MadAnswer = std::function<std::optional<std::string>(RealTime deadline)>;
MadAnswer answer_mad(Fabric& fabric, const MadArrival& arrival, std::string_view request);
// Makes the reply with which the subnet administrator refuses a table for lack of resources.
// `table` is the reply that cannot be delivered, or its start.
std::string refuse_table(std::string_view table);
// Whether `table` answers the query with which ibqueryerrors learns the service level of each path.
bool is_service_level_survey(std::string_view table);

// For the trace: "Get PortCounters".
std::string mad_name(std::string_view request);

// A remote node, as faults and the trace know it.
class FarNode : public Subject {
 public:
  FarNode(const Fabric& fabric, PortRef end)
      : Subject(nullptr, mix(end.node, "far node")), name_(fabric.lids().name(end)) {}

  [[nodiscard]] std::string path() const override { return name_; }

 private:
  std::string name_;
};

}  // namespace hcafs::hw
