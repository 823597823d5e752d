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
};

// Runs a command with the tree grafted onto /sys and /dev, and serves it until the command ends.
// Returns the waitpid(2) status. The caller moves into new namespaces, so it must be
// single-threaded.
Result<int> run_grafted(fs::Simulation& simulation, const RunRequest& request);

// Exits with the child's exit code, or raises the signal that killed it.
[[noreturn]] void exit_like(int wait_status);

}  // namespace hcafs::mount
