#pragma once

#include <cstdint>
#include <string>

#include "mount/supervisor/backlogs.h"
#include "mount/supervisor/netlink_socket.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// The datagram that a write, writev, sendto or sendmsg carries.
Result<std::string> read_sent(TrappedCall& call);

// One attempt at a recvfrom or recvmsg, which names the kernel's port 0 as the sender of our
// datagrams. It may park.
Result<std::int64_t> receive_datagram(TrappedCall& call, const NetlinkSocket& socket,
                                      Backlogs& backlogs);

}  // namespace hcafs::mount
