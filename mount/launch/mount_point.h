#pragma once

#include <optional>
#include <string>

#include "hw/base/result.h"

namespace hcafs::mount {

// Absolute and with no links in it, even if a dead mount sits on it.
Result<std::string> absolute_directory(const std::string& directory);
// The type of the topmost mount on exactly that absolute path.
std::optional<std::string> mount_type_at(const std::string& directory);

// Checks that `directory` is an empty folder with no mount on it, after clearing away what a killed
// daemon left there. Gives its absolute path. Each error says what to do.
Result<std::string> prepare_mount_point(const std::string& directory);
// One of ours, dead or alive. Programs that are blocked on it get an error.
Status unmount(const std::string& directory);

}  // namespace hcafs::mount
