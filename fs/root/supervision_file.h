#pragma once

#include <functional>

#include "fs/vfs/node.h"

namespace hcafs::fs {

// A process hands the daemon its seccomp listener through this unlisted file, which it reaches
// wherever it reaches the mount, whatever its namespaces. An open fails if the daemon could not
// supervise the caller. A read gives "netlink" or "no netlink", which the filter depends on. A
// write of "DESCRIPTOR host|container 0|1" has the daemon take a copy of that descriptor of the
// writer's. The last word says whether the writer has the simulated interfaces.
constexpr std::string_view kSupervisionName = ".supervise";
constexpr std::string_view kHasNetlink = "netlink\n";

// Whoever takes the listeners.
struct ListenerTaker {
  std::function<Status(const Call&)> check;
  std::function<Status(const Call&, std::size_t host, int descriptor, NetworkView,
                       bool has_interfaces)>
      take;
};

// `taker` outlasts the node, and may be filled in later.
NodePtr supervision_file(const ListenerTaker& taker, std::size_t host, bool netlink);

}  // namespace hcafs::fs
