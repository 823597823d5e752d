#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fs/vfs/network_view.h"
#include "hw/base/result.h"

namespace hcafs::mount {

// Grafts the mount at `directory` into the mount namespace of `process`, and leaves the caller in
// that namespace. `root` is the rootfs of a container that has not called pivot_root(2) yet.
// It replaces an earlier graft from another mount, dead or alive.
Status attach(const std::string& directory, pid_t process, const std::optional<std::string>& root,
              fs::NetworkView view, const std::vector<std::string>& only_nodes = {});

// Undoes attach(), and leaves the caller in that namespace too.
Status detach(pid_t process);

}  // namespace hcafs::mount
