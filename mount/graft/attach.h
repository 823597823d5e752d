#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fs/vfs/network_view.h"
#include "hw/util/result.h"

namespace hcafs::mount {

struct AttachRequest {
  // A live mount.
  std::string directory;
  pid_t process = 0;
  // The rootfs of a container that has not called pivot_root(2) yet.
  std::optional<std::string> root;
  fs::NetworkView view = fs::NetworkView::kHost;
  // If any are named, /dev/infiniband has no others.
  std::vector<std::string> only_nodes;
  // The container's programs could change links, and no supervisor is going to answer them.
  bool is_unguarded = false;
};

// Grafts the mount into the mount namespace of the process, and leaves the caller in that
// namespace. It replaces an earlier graft from another mount, dead or alive.
Status attach(const AttachRequest& request);

// Undoes attach(), and leaves the caller in that namespace too.
Status detach(pid_t process);

}  // namespace hcafs::mount
