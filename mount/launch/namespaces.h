#pragma once

#include <chrono>

#include "hw/util/result.h"

namespace hcafs::mount {

// Unshares the mount namespace, inside a new user namespace if the caller lacks the privilege. The
// caller keeps its UID and GID. An error names the fix.
Status enter_private_namespaces();
// If the machine has been up for less than `least`, gives the caller's later children a time
// namespace in which it has been up that much longer.
Status give_children_uptime(std::chrono::nanoseconds least);

}  // namespace hcafs::mount
