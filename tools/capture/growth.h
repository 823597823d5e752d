#pragma once

#include <string>
#include <vector>

#include "tools/capture/survey.h"

namespace hcafs::capture {

// The commands that keep a device's counters growing as they did between two surveys. `spec` is
// that of its replay, which says what each counter counts.
std::vector<std::string> growth_commands(const SurveyedDevice& earlier, const SurveyedDevice& later,
                                         const hw::DeviceSpec& spec, const SurveyWatcher& watcher);

// Warns if traffic has passed through the netdevs of a function that has no RDMA device.
void warn_of_lost_traffic(const SurveyedDevice& earlier, const SurveyedDevice& later,
                          const SurveyWatcher& watcher);

}  // namespace hcafs::capture
