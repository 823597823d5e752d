#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hcafs::mount {

struct MountRow {
  // Inside its file system.
  std::string root;
  std::string path;
  std::string type;
};

// The text of /proc/PID/mountinfo.
std::vector<MountRow> parse_mountinfo(std::string_view text);

}  // namespace hcafs::mount
