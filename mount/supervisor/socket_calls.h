#pragma once

#include <cstdint>

#include "fs/net/link_finder.h"
#include "mount/network/loopback_aliases.h"
#include "mount/supervisor/netlink_sockets.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// Answers to the trapped calls on sockets. Each may park, or leave the call to the kernel.

// Answers bind, connect, getsockname, getpeername, the options and recvfrom as netlink would, where
// the client really holds a Unix socket.
Status answer_on_netlink_socket(TrappedCall& call, NetlinkSocket& socket, NetlinkSockets& all,
                                const Deputies& deputies);

// Answers bind and connect to a simulated IP address, by using its loopback alias.
Status use_loopback_alias(TrappedCall& call, LoopbackAliases& aliases, const Deputies& deputies);
// Answers getsockname and getpeername on a socket that has such an alias.
Status hide_loopback_alias(TrappedCall& call, const LoopbackAliases& aliases);

// Keeps SO_BINDTODEVICE with a simulated name from binding the socket to a real link.
Status guard_bound_device(TrappedCall& call, const fs::LinkFinder& links);

}  // namespace hcafs::mount
