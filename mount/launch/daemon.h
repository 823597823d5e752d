#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fs/root/simulation.h"

namespace hcafs::mount {

struct MountRequest {
  // The absolute path that prepare_mount_point returns.
  std::string directory;
  // FUSE mount options, as for -o.
  std::vector<std::string> options;
  bool foreground = false;
  Duration busy_poll{};
  // Called in the process that serves, once the tree is mounted.
  std::function<void()> on_mounted;
};

// Mounts, and serves until a signal or an unmount. In the background a child serves, and the call
// returns once the tree is readable. No thread may have started yet.
Status mount_and_serve(fs::Simulation& simulation, const MountRequest& request);

}  // namespace hcafs::mount
