#pragma once

#include <string>
#include <vector>

#include "hw/util/result.h"

namespace hcafs::mount {

// These follow the exit statuses of env(1).
constexpr int kLaunchFailed = 125;
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

// Execs the command with HCAFS_MOUNT set. On failure, exits with kCannotExecute or kNotFound.
[[noreturn]] void exec_command(std::vector<std::string> words);

// For a command that gets no supervisor: keeps the machine's own RDMA netlink from answering it.
void go_unsupervised();
// The same, with a warning that says why.
void go_unsupervised(const Error& cause);

}  // namespace hcafs::mount
