#pragma once

#include "fs/root/views.h"
#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Where a graft puts the whole mount.
constexpr const char* kGraftedMount = "/dev/.hcafs";

// Merges our entries into the calling process's /sys and /dev, and hides the real RDMA devices.
// `tree` is a detached hcafs mount. The caller must be in a mount namespace other than the host's,
// and must not be the process that serves the tree.
// With `supervised`, every process there will get its verbs and netlink from this mount.
Status graft(const Descriptor& tree, const fs::ViewOptions& options, bool supervised);

// A detached, private copy of the mount at `directory`, for graft().
Result<Descriptor> clone_mount(const std::string& directory);

// The view that this process's /sys was grafted with, if that was from the mount at `directory`.
std::optional<fs::NetworkView> grafted_view_of(const std::string& directory);

// Undoes graft(), even if the daemon has died. ENOENT if there is none, and EBUSY while its
// supervisor would go on answering. `mountinfo` is that of a process in this namespace.
Status ungraft(std::string_view mountinfo);

}  // namespace hcafs::mount
