#pragma once

#include <cstdint>
#include <utility>

#include "tools/capture/keys.h"
#include "tools/capture/survey.h"

namespace hcafs::capture {

// These translate a survey into topology keys, leaving out what is missing or invalid. Comparing
// the results for the source and for its replay shows which keys the topology must set.

// The number of the first port, and how many the device needs for all that the source has.
std::pair<hw::PortNumber, std::uint32_t> port_range(const SurveyedDevice& device);

struct SurveyedBond {
  // The netdevs of the bond and of this function.
  std::string master;
  std::string leg;
  std::string mode;
};
std::optional<SurveyedBond> bond_of(const SurveyedDevice& device);

Keys describe_device(const SurveyedDevice& device);
Keys describe_port(const SurveyedDevice& device, hw::PortNumber port);
// The keys of `pci`, with the bridges above.
Keys describe_pci(const SurveyedDevice& device);
// Adds `numa_node`, `hwmon` and `temperature` to a device's keys.
void describe_card(const SurveyedDevice& device, Keys& keys);

}  // namespace hcafs::capture
