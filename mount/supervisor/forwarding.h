#pragma once

#include <string>

#include "fs/abi/netlink_message.h"
#include "mount/supervisor/deputy.h"

namespace hcafs::mount {

// How a client's netlink request reaches the kernel.

// Whether the kernel gives the same answer whoever asks. The daemon sends such a request itself,
// and any other takes a deputy.
bool needs_no_rights(int protocol, const fs::NetlinkRequest& request);

// The errand that sends `message` on the real socket. Descriptors and process ids in the message
// keep the meaning that they have for the client.
Result<Errand> sending_errand(const Rights& rights, int socket, int protocol, std::string message);

}  // namespace hcafs::mount
