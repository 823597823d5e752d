#pragma once

#include <optional>

#include "fs/vfs/network_view.h"
#include "mount/graft/graft.h"
#include "mount/launch/command.h"

namespace hcafs::mount {

struct ExecRequest {
  // A live mount.
  std::string directory;
  // nullopt keeps the caller's current view. A caller without a graft gets the host view.
  std::optional<fs::NetworkView> view;
  bool supervised = true;
  Surfaces surfaces;
};

// Gives the calling process, which has no thread yet, the true paths of a host that is mounted
// already, and has that host's daemon supervise it. Nothing stays behind as a parent, so what it
// then execs keeps its pid, its terminal and its signals.
Status join_host(const ExecRequest& request);

}  // namespace hcafs::mount
