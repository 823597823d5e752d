#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "hw/host/host.h"

namespace hcafs::hw {

constexpr std::size_t kMadBytes = 256;

// What the subnet and performance agents of the host's own ports say to one management datagram,
// sent from a port to a LID. Nothing if no port is there to answer.
std::optional<std::string> answer_mad(Host& host, const DevicePort& from, Lid lid,
                                      std::string_view request);

// The port that it would arrive at.
std::optional<DevicePort> mad_destination(Host& host, const DevicePort& from, Lid lid,
                                          std::string_view request);

// For the trace: "Get PortCounters".
std::string mad_name(std::string_view request);

}  // namespace hcafs::hw
