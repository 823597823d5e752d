#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/capture/survey.h"

namespace hcafs::capture {

struct FoundDevices {
  // The directory that is /sys; nothing for a bare copy.
  std::optional<std::string> sys;
  // Each device's name and directory, in the order of a Survey.
  std::vector<std::pair<std::string, std::string>> devices;
};

// Those of the nearest class/infiniband, or failing that, each directory that has numbered ports.
FoundDevices find_devices(SourceTree& source, const SurveyWatcher& watcher);

}  // namespace hcafs::capture
