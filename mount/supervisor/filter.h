#pragma once

#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Seccomp filters for the calling process and all that it starts. Calls that they do not name take
// the kernel's fast path.

// Our netlink sockets get descriptors in this range, so the filter traps no other socket's sends.
// The range lies just under the usual RLIMIT_NOFILE of 1024.
constexpr int kFirstNetlinkDescriptor = 992;
constexpr int kNetlinkDescriptors = 32;

// Traps RDMA_VERBS_IOCTL and NETLINK_RDMA calls with SECCOMP_RET_USER_NOTIF, and returns the
// listener descriptor. If `netlink` is false, NETLINK_RDMA sockets are refused instead.
Result<Descriptor> trap_rdma_calls(bool netlink);
// Fails NETLINK_RDMA sockets with EPROTONOSUPPORT, as a kernel without RDMA netlink does, so that
// libibverbs falls back to sysfs.
Status refuse_rdma_netlink();

}  // namespace hcafs::mount
