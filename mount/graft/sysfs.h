#pragma once

#include <set>
#include <string>

#include "fs/root/views.h"

namespace hcafs::mount {

// The part of a graft in sysfs, which is mounted at `sysfs`.

// Mounts a new sysfs on /sys, which shows the caller's network namespace. What was mounted below
// the former one, such as the cgroups, is mounted again.
Status mount_own_sysfs();

// Needs the mount at kGraftedMount.
Status cover_sysfs(const std::string& sysfs, const fs::ViewOptions& options);
// Undoes cover_sysfs. It unmounts only the mounts that belong to the file system `ours`.
Status uncover_sysfs(const std::string& sysfs, dev_t ours);
// Covers the real RDMA devices in /sys, and returns the directories that it has covered.
Result<std::set<std::string>> hide_real_devices();

}  // namespace hcafs::mount
