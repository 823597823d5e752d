#pragma once

#include <sys/stat.h>

#include <string>

#include "mount/nofuse/path_map.h"

namespace hcafs::mount {

// The device number that stat(2) gives for our files. No real file system has it.
constexpr dev_t kServedDevice = 0xfff000ff;

// What lstat(2) says of a place, and of a stand-in.
Result<struct stat> status_of(const fs::Vfs& vfs, const Place& place);
Result<struct stat> status_of_stand_in();

// The bytes of a struct statx and of a struct statfs.
std::string as_statx(const struct stat& status);
TextResult file_system_of(const Place& place);

// Checks the mode of one of our files for the thread, as the kernel does for a mount. `wanted` has
// the bits of access(2).
Status check_access(const struct stat& status, pid_t thread, int wanted);
// Fails unless the thread has every right that the daemon has, which may then act for it.
Status check_may_act_for(pid_t thread);

}  // namespace hcafs::mount
