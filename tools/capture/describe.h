#pragma once

#include <cstdint>
#include <utility>

#include "tools/capture/keys.h"
#include "tools/capture/survey.h"

namespace hcafs::capture {

// Each says what a survey shows in the keys of a topology, leaving out what is missing or makes no
// sense. Applied to the source and to its replay, they tell which keys have to be stated.

// The number of the first port, and how many the device needs for all that the source has.
std::pair<hw::PortNumber, std::uint32_t> port_range(const SurveyedDevice& device);

Keys describe_device(const SurveyedDevice& device);
Keys describe_port(const SurveyedDevice& device, hw::PortNumber port);

}  // namespace hcafs::capture
