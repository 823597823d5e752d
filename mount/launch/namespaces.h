#pragma once

#include <chrono>
#include <string>

#include "hw/util/result.h"

namespace hcafs::mount {

// Lets a process keep its UID and GID in a user namespace. Make this before the namespace.
class OwnIds {
 public:
  OwnIds();
  // Returns false and sets errno on a failure. It makes only system calls, so the child of a
  // process with threads may call it.
  [[nodiscard]] bool map() const;

 private:
  std::string users_;
  std::string groups_;
};

// Unshares the mount namespace, inside a new user namespace if the caller lacks the privilege. The
// caller keeps its UID and GID. An error names the fix.
Status enter_private_namespaces();
// If the machine has been up for less than `least`, gives the caller's later children a time
// namespace in which it has been up that much longer.
Status give_children_uptime(std::chrono::nanoseconds least);

}  // namespace hcafs::mount
