#pragma once

#include <string>
#include <string_view>

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// The kernel modules of the drivers in use. A module stays loaded after its last device has gone.

// sys/module
DirectoryPtr module_directory(hw::Host& host);

// The text of /proc/modules: the simulated modules, and then the machine's real modules.
std::string module_list(hw::Host& host);

// The module that a driver of either bus belongs to; empty for one that is built in.
std::string module_of_driver(std::string_view driver);

}  // namespace hcafs::fs
