#pragma once

#include <set>
#include <string>

#include "fs/root/views.h"

namespace hcafs::mount {

// The part of a graft in sysfs, which is mounted at `sysfs`.

// Needs the mount at kGraftedMount.
Status cover_sysfs(const std::string& sysfs, const fs::ViewOptions& options);
// Undoes that, where the covers are of the file system `ours`.
Status uncover_sysfs(const std::string& sysfs, dev_t ours);
// Gives the directories of /sys that it has covered.
Result<std::set<std::string>> hide_real_devices();

}  // namespace hcafs::mount
