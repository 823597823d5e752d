#pragma once

#include <sys/resource.h>

#include <string>

#include "hw/util/result.h"

// What a machine must offer. Each error names the fix.

namespace hcafs::mount {

// The step that would let this process mount, given its user and capabilities.
std::string how_to_get_mount_rights();

Status check_fuse_device();
// Checks that `hcafs run` can mount, by trying its first steps in a child process.
Status check_private_mount();
// Fails under an `hcafs run` that has no FUSE, which would hide whatever a command mounted.
Status check_not_under_file_server();
// Checks that `hcafs mount` has either the privilege to call mount(2) or fusermount3.
Status check_mounting();
// Checks that FUSE's allow_other is permitted: users other than root need user_allow_other.
Status check_allow_other();

// Raises the soft limit on open files to the hard one, and checks that it leaves enough to serve a
// mount. Returns the limits as they were.
Result<rlimit> make_room_for_descriptors();

}  // namespace hcafs::mount
