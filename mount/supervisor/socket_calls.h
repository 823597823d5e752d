#pragma once

#include <cstdint>
#include <string>

#include "mount/supervisor/mailbag.h"
#include "mount/supervisor/netlink_socket.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// The datagram that any kind of write or send carries. Those of sendmmsg are joined.
Result<std::string> read_sent(TrappedCall& call);

// What such a call returns once all of it has been taken.
Result<std::int64_t> report_sent(TrappedCall& call, std::size_t bytes);

// Parks until `deadline`, but not for long: under WAIT_KILLABLE_RECV a signal neither ends a call
// nor tells us.
Error park_until_signal_check(TrappedCall& call, std::optional<RealTime> deadline);

bool is_receive(int call_number);
// One attempt at any kind of read or receive, which names the kernel's port 0 as the sender of our
// datagrams. It may park.
Result<std::int64_t> receive_datagram(TrappedCall& call, const NetlinkSocket& socket,
                                      Mailbag& mailbag);

}  // namespace hcafs::mount
