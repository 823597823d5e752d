#pragma once

#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Where a graft puts the whole mount.
constexpr const char* kGraftedMount = "/dev/.hcafs";

// Puts our entries among those of the calling process's /sys and /dev, and hides the RDMA devices
// that were there. `tree` is a mount of ours that is attached nowhere yet. The process has a mount
// namespace that is not the machine's, and is not the one that serves the tree.
Status graft(const Descriptor& tree);

}  // namespace hcafs::mount
