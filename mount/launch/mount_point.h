#pragma once

#include <optional>
#include <string>

#include "hw/base/result.h"

namespace hcafs::mount {

// Returns the absolute path with symlinks resolved, even if a disconnected FUSE mount is on it.
Result<std::string> absolute_directory(const std::string& directory);
// The type of the topmost mount on exactly that absolute path.
std::optional<std::string> mount_type_at(const std::string& directory);

// Checks that `directory` is empty and not a mount point, after unmounting any stale mount of a
// killed daemon. Returns its absolute path. Each error says what to do.
Result<std::string> prepare_mount_point(const std::string& directory);
// Unmounts an hcafs mount, whether or not its daemon is alive. Blocked callers get an error.
Status unmount(const std::string& directory);

}  // namespace hcafs::mount
