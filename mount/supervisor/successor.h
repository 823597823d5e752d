#pragma once

#include <set>
#include <string>

#include "hw/os/descriptor.h"

namespace hcafs::mount {

using ReservedNames = std::set<std::string, std::less<>>;

// Whether the thread has CAP_NET_ADMIN, and a real link in its network namespace has such a name.
bool could_change_reserved_link(pid_t thread, const ReservedNames& reserved);

// A filter cannot be removed, and once nobody listens each call that it traps fails with ENOSYS. So
// if clients remain, this leaves a detached process that passes their calls on to the kernel until
// the last has gone.
//
// The successor refuses verbs and RDMA netlink. While a real link has one of the `reserved` names,
// it also refuses route netlink and the interface ioctls to any client that could change links.
Status leave_successor(const Descriptor& listener, const ReservedNames& reserved);

}  // namespace hcafs::mount
