#pragma once

#include <sys/wait.h>

#include <functional>
#include <string>
#include <vector>

#include "fs/root/simulation.h"
#include "mount/graft/graft.h"
#include "mount/launch/command.h"

namespace hcafs::mount {

struct RunRequest {
  std::vector<std::string> command;
  // Whether to answer verbs, netlink and the rest, where the machine allows it.
  bool supervised = true;
  Duration busy_poll{};
  // This is called just before the command starts.
  std::function<void()> on_start;
  fs::NetworkView view = fs::NetworkView::kHost;
  Surfaces surfaces;
  std::function<void(std::string_view)> print_error;
  // The command sees an uptime of at least this.
  Duration least_uptime{};
  // If this is false, nothing is mounted, and a FileServer answers for the files.
  bool has_fuse = true;
  // Whether a network of the host's own has a management interface, as in a cluster.
  bool has_management_link = false;
};

// Runs a command with the tree grafted onto /sys and /dev, and returns its waitpid(2) status. It
// forks, and returns in the child too, once the command's last descendant has ended. The caller
// moves into new namespaces, so it must be single-threaded.
Result<int> run_grafted(fs::Simulation& simulation, const RunRequest& request);

// Exits with the child's exit code, or raises the signal that killed it.
[[noreturn]] void exit_like(int wait_status);

}  // namespace hcafs::mount
