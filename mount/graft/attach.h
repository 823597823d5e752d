#pragma once

#include <optional>
#include <string>

#include "hw/base/result.h"

namespace hcafs::mount {

// Grafts the mount at `directory` into the mount namespace of a process, and leaves the caller
// there. `root` is for a container that has yet to change to its own: the path of that.
Status attach(const std::string& directory, pid_t process, const std::optional<std::string>& root);

}  // namespace hcafs::mount
