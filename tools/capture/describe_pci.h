#pragma once

#include "tools/capture/keys.h"
#include "tools/capture/survey.h"

namespace hcafs::capture {

// The keys of `pci`, with the bridges above.
Keys describe_pci(const SurveyedDevice& device);
// Adds `numa_node`, `hwmon` and `temperature` to a device's keys.
void describe_card(const SurveyedDevice& device, Keys& keys);

}  // namespace hcafs::capture
