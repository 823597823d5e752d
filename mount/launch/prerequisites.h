#pragma once

#include "hw/base/result.h"

// What a machine must offer. Each error names the fix.

namespace hcafs::mount {

Status check_fuse_device();
// For `mount`: the privilege to do it, or else fusermount3.
Status check_mounting();
// Whether other users can be let into a mount.
Status check_allow_other();

// A mount namespace of the caller's own, inside a user namespace if that is what it takes. The
// caller keeps its user and group.
Status enter_private_namespaces();

}  // namespace hcafs::mount
