#pragma once

#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Seccomp filters for the calling process and all that it starts. Calls that they do not name take
// the kernel's fast path.

// Traps RDMA_VERBS_IOCTL and NETLINK_RDMA calls with SECCOMP_RET_USER_NOTIF, and returns the
// listener descriptor. If `netlink` is false, NETLINK_RDMA sockets are refused instead.
Result<Descriptor> trap_rdma_calls(bool netlink);
// Fails NETLINK_RDMA sockets with EPROTONOSUPPORT, as a kernel without RDMA netlink does, so that
// libibverbs falls back to sysfs.
Status refuse_rdma_netlink();

// What the process that supervises needs: a /proc that knows processes by its own numbers for them,
// and pidfd_getfd(2).
Status check_own_proc();
Status check_supervision();

// Whether a supervisor answers the calling process already.
bool is_supervised();

}  // namespace hcafs::mount
