#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/capture/survey.h"

namespace hcafs::capture {

struct FoundDevices {
  // The directory that corresponds to /sys; nullopt if the source has only device directories.
  std::optional<std::string> sys;
  // Each device's name and directory, in the order of a Survey.
  std::vector<std::pair<std::string, std::string>> devices;
};

// Finds the devices of the nearest class/infiniband, or else each directory that has numbered
// ports.
FoundDevices find_devices(SourceTree& source, const SurveyWatcher& watcher);

}  // namespace hcafs::capture
