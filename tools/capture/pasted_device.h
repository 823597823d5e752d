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
  // The files that a tool has shown to be absent.
  std::set<std::string> lacks;

  // Fills masked digits in, and makes files of the other facts.
  [[nodiscard]] SurveyedDevice surveyed(const SurveyWatcher& watcher) const;
};

// Fills in what depends on the kind of hardware, once the device has all its PCI ids.
void settle_pasted_device(SurveyedDevice& device, const SurveyWatcher& watcher);

// Adds a file of one line, with its directories. A file that is there already stays as it is.
void put_file(hw::Files& files, const std::string& path, const std::string& value,
              int read_error = 0);

}  // namespace hcafs::capture
