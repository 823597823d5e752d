#pragma once

#include <sys/types.h>

#include <string>

#include "hw/base/descriptor.h"
#include "hw/base/result.h"

namespace hcafs::mount {

// A name for the thread's network namespace; empty if we may not look.
std::string network_of(pid_t thread);

// Makes a socket in the thread's network namespace.
Result<Descriptor> socket_beside(pid_t thread, int domain, int type, int protocol);

// The entries that SIOCGIFCONF gives there.
TextResult interfaces_beside(pid_t thread);

}  // namespace hcafs::mount
