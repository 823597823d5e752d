#pragma once

#include "hw/base/descriptor.h"

namespace hcafs::mount {

// A filter cannot be removed, and once nobody listens each call that it traps fails with ENOSYS,
// even a write to an ordinary file. So if clients remain, this leaves a detached process that
// passes their calls on to the kernel until the last has gone. It refuses verbs and RDMA netlink.
Status leave_successor(const Descriptor& listener);

}  // namespace hcafs::mount
