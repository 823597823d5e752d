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
// Whether the pattern starts with "lid:".
bool names_lid(std::string_view pattern);
// Whether the command's own host has a device or a netdev of that name.
bool is_own_name(Context& context, const std::string& name);
// The port that a name such as lid:17 stands for.
Result<hw::MadTarget> place_at_lid(Context& context, std::string_view name);

}  // namespace hcafs::fs
