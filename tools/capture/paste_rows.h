#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hcafs::capture {

// One line of a tool that names the device and the port in every line.
struct PastedRow {
  std::string device;
  std::string port;
  // Each is a path below the device or below the port, with its value. A name with ? in front is no
  // file of sysfs.
  std::vector<std::pair<std::string, std::string>> of_device;
  std::vector<std::pair<std::string, std::string>> of_port;
};

// Reads a line of rdma link, ibdev2netdev [-v] or show_gids. Returns nullopt for any other line.
std::optional<PastedRow> read_pasted_row(const std::string& line);
// Whether the line is the head or the foot of the table of show_gids.
bool frames_gid_table(const std::string& line);

}  // namespace hcafs::capture
