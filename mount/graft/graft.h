#pragma once

#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Where a graft puts the whole mount.
constexpr const char* kGraftedMount = "/dev/.hcafs";

// Merges our entries into the calling process's /sys and /dev, and hides the real RDMA devices.
// `tree` is a detached hcafs mount. The caller must be in a mount namespace other than the host's,
// and must not be the process that serves the tree.
Status graft(const Descriptor& tree);

}  // namespace hcafs::mount
