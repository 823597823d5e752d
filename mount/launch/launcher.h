#pragma once

#include <sys/wait.h>

#include <functional>
#include <string>
#include <vector>

#include "fs/root/simulation.h"

namespace hcafs::mount {

struct RunRequest {
  std::vector<std::string> command;
  // Whether to answer verbs and RDMA netlink, where the machine allows it.
  bool supervised = true;
  Duration busy_poll{};
  // Just before the command starts.
  std::function<void()> on_start;
};

// The exit statuses that `env` keeps for itself.
constexpr int kLaunchFailed = 125;
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

// Runs a command with the tree at the true paths, and serves it until the command ends. Gives the
// status as waitpid does. The calling process moves into new namespaces, and has no thread yet.
Result<int> run_grafted(fs::Simulation& simulation, const RunRequest& request);

// Exits, or dies of the same signal.
[[noreturn]] void exit_like(int wait_status);

}  // namespace hcafs::mount
