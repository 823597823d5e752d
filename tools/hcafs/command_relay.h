#pragma once

#include <string>
#include <vector>

#include "hw/util/result.h"

namespace hcafs::tools {

// Without FUSE, only the descendants of one `hcafs run` see its host. The relay is such a
// descendant. It starts commands for other processes of the same user.

// Creates `folder` with a socket in it, prints "ready", and starts commands until standard input
// ends. Commands that still run at that time are killed.
Status serve_relay(const std::string& folder);

// Has the relay start a command with this process's environment, working directory, umask and
// inherited descriptors. Passes signals on to the command, and returns its wait status. The relay
// kills the command if this process dies.
Result<int> run_through_relay(const std::string& folder, const std::vector<std::string>& words);

}  // namespace hcafs::tools
