#pragma once

#include <optional>
#include <set>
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
  // Those that have a uverbs node.
  std::set<std::string> with_verbs;
};

// Finds the devices of the nearest class/infiniband, or else each directory that has numbered
// ports.
FoundDevices find_devices(SourceTree& source, const SurveyWatcher& watcher);

// The directory of each PCI function below `sys`.
std::map<hw::PciAddress, std::string> find_functions(SourceTree& source, const std::string& sys);

}  // namespace hcafs::capture
