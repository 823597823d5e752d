#pragma once

#include <cstdint>
#include <vector>

#include "hw/os/descriptor.h"

namespace hcafs::mount {

// Seccomp filters for the calling process and all that it starts. Calls that they do not name take
// the kernel's fast path.

// These two ioctls work on any descriptor. The argument is the index of a host of the cluster, and
// the result is a descriptor of its network namespace or of its UTS namespace.
constexpr unsigned kGetNetworkIoctl = 0x1b'fe;
constexpr unsigned kGetNamesIoctl = 0x1b'ff;

// No process can have a descriptor of this number. See CmOpenings.
constexpr int kTimerOfCmOpening = 0x7fff'ffcd;

// A call to trap if each of the matches holds.
struct ExtraTrap {
  struct Match {
    unsigned argument = 0;
    std::uint64_t value = 0;
    std::uint64_t mask = ~0ULL;
  };

  int call = 0;
  std::vector<Match> matches;
  // If this is set, the call is not trapped, and fails with this errno.
  int refusal = 0;
};

// What is trapped beside verbs and uevent sockets.
struct Traps {
  // If false, NETLINK_RDMA sockets are refused instead.
  bool rdma_netlink = true;
  // Route and generic netlink, and the interface ioctls.
  bool interfaces = true;
  // syslog(2).
  bool log = true;
  // In a host's own network the kernel knows the simulated addresses, so connect(2) is not trapped.
  bool has_twins = false;
  std::vector<ExtraTrap> extra;
};

// Traps with SECCOMP_RET_USER_NOTIF, and returns the listener descriptor.
Result<Descriptor> trap_calls(const Traps& traps);

// Fails NETLINK_RDMA sockets with EPROTONOSUPPORT, as a kernel without RDMA netlink does, so that
// libibverbs falls back to sysfs.
Status refuse_rdma_netlink();

// The process that supervises needs pidfd_getfd(2), and to pass check_own_proc.
Status check_supervision();

// Whether a supervisor answers the calling process already.
bool is_supervised();

}  // namespace hcafs::mount
