#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/audit/device_names.h"

namespace hcafs::audit {

// One number of a program's output.
struct Sample {
  // The same number has the same key in every output of the program.
  std::string key;
  // The words that describe the number, with its unit, and without the names of devices.
  std::string label;
  // The device and the port that the output attributes the number to. Either may be missing.
  std::string device;
  std::optional<std::uint32_t> port;
  // Whether the output names the device by its netdev.
  bool is_of_netdev = false;
  double value = 0;
  // How far rounding to the printed digits may have moved the value.
  double slack = 0;
  // The line, or for JSON the path and the value.
  std::string line;
  // Whether the number is about another host of the cluster.
  bool is_of_other_host = false;
  // How many numbers of the output are told from this one only by their order, itself included.
  std::size_t namesakes = 1;
};

// Reads Prometheus text and JSON by their syntax. Any other text is read as lines, which covers
// InfluxDB lines, Nagios performance data, key=value, tables, and sections under a heading.
std::vector<Sample> samples_in(const std::string& output, const DeviceNames& names);

}  // namespace hcafs::audit
