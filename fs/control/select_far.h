#pragma once

#include <optional>
#include <vector>

#include "fs/control/command.h"

namespace hcafs::fs {

// What a command names in the fabric, by a node's whole description or as lid:17. Each gives
// nothing for a name that may be the host's own.

struct FarName {
  std::uint32_t node = 0;
  // What follows it and a slash.
  std::string rest;
};

Result<std::optional<FarName>> select_far_node(Context& context, const std::string& pattern);
// A node alone stands for all its ports that have a cable. With `needs_cable`, so does a glob.
Result<std::vector<hw::PortRef>> select_far_ports(Context& context, const std::string& pattern,
                                                  bool needs_cable = true);
Result<std::vector<hw::PortRef>> ports_of(Context& context, const FarName& name, bool needs_cable);
// Puts our device's name in the place of its lid:N.
TextResult with_own_name(Context& context, const std::string& pattern);

}  // namespace hcafs::fs
