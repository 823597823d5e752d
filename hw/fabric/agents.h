#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "hw/fabric/fabric.h"
#include "hw/util/bit_fields.h"

namespace hcafs::hw {

// What answers management datagrams at a node.

enum class MadStatus : std::uint16_t {
  kOk = 0,
  kBadVersion = 0x04,
  kUnsupported = 0x0c,
  kBadField = 0x1c,
  // Of subnet administration.
  kNoResources = 0x0100,
  kNoRecords = 0x0300,
  kTooManyRecords = 0x0400
};

struct MadExchange {
  Fabric& fabric;
  // Of a switch, that is its port 0.
  MadTarget place;
  // The port that it came in by.
  PortNumber arrival = 0;
  bool is_set = false;
  std::uint32_t modifier = 0;
  std::string_view asked;
  // Zeroed.
  char* answer = nullptr;
};

struct MadAttribute {
  std::string_view name;
  unsigned id;
  MadStatus (*answer)(const MadExchange&);
  bool can_be_set = false;
};

inline constexpr Field kClassPortInfoFields[] = {{"base_version", 0, 8},
                                                 {"class_version", 8, 8},
                                                 {"cap_mask", 16, 16},
                                                 {"cap_mask2", 32, 27},
                                                 {"response_time", 59, 5}};

std::span<const MadAttribute> subnet_attributes();
std::span<const MadAttribute> performance_attributes();

// These are also parts of the subnet administrator's records.
MadStatus describe_node(const MadExchange& mad);
MadStatus node_info(const MadExchange& mad);
MadStatus port_info(const MadExchange& mad);
MadStatus switch_info(const MadExchange& mad);
MadStatus manager_info(const MadExchange& mad);

// Turns a request of 256 bytes into its reply, less the common header. A table is as long as its
// records make it, so the work comes in slices: call the result with the same `datagram` until it
// returns a status. It returns nullopt if it has more to do at `deadline`.
using Administration =
    std::function<std::optional<MadStatus>(std::string& datagram, RealTime deadline)>;
Administration administer(Fabric& fabric, const MadTarget& manager, unsigned attribute,
                          bool wants_table);
// "NodeRecord"; empty if there is no such thing.
std::string_view record_name(unsigned attribute);

}  // namespace hcafs::hw
