#pragma once

#include <map>
#include <set>
#include <string>

#include "tools/capture/survey.h"

namespace hcafs::capture {

// What the lines of a paste say of one device.
struct PastedDevice {
  struct Fact {
    std::string value;
    std::size_t line = 0;
    int read_error = 0;
  };

  std::string name;
  // By the path below the device. A last name with ? in front is no file of sysfs.
  std::map<std::string, Fact> facts;
  std::set<hw::PortNumber> ports;

  // Fills masked digits in, and makes files of the other facts.
  [[nodiscard]] SurveyedDevice surveyed(const SurveyWatcher& watcher) const;
};

}  // namespace hcafs::capture
