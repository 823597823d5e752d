#pragma once

#include <optional>
#include <set>

#include "fs/abi/netlink_message.h"
#include "hw/os/descriptor.h"
#include "hw/util/ids.h"

namespace hcafs::mount {

// Sends one request of hcafs's own to the kernel. Returns the reply, or the acknowledgement if the
// request has no other reply.
TextResult ask_kernel(const Descriptor& socket, unsigned type, unsigned flags,
                      const fs::NetlinkAttributes& body);

// The names that the kernel knows links by in a thread's network namespace. They include the
// alternative names, unless the daemon may not enter that namespace.
std::set<std::string> real_link_names(pid_t thread);

// Whether a real link in the thread's network namespace has that address.
bool is_real_address(pid_t thread, const hw::Gid& ip);

// The number of the generic netlink family "ethtool", or nullopt if this kernel lacks it.
std::optional<unsigned> ethtool_family();

}  // namespace hcafs::mount
