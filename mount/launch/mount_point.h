#pragma once

#include <string>

#include "hw/util/result.h"

namespace hcafs::mount {

// Checks that `directory` is empty and not an hcafs mount, after unmounting any stale mount of a
// killed daemon. Returns its absolute path. Each error says what to do.
Result<std::string> prepare_mount_point(const std::string& directory);
// Unmounts an hcafs mount, whether or not its daemon is alive. Blocked callers get an error.
Status unmount(const std::string& directory);

}  // namespace hcafs::mount
