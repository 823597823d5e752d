#pragma once

#include "fs/abi/netlink_message.h"
#include "hw/os/descriptor.h"

namespace hcafs::mount {

// The parts of hcafs's own requests to make and change real links.

// With index 0, the request must name the link with IFLA_IFNAME.
fs::NetlinkAttributes link_request(std::uint32_t index, std::optional<bool> is_up = std::nullopt);

// Sends a request that has no reply, and waits for its outcome.
Status tell_kernel(const Descriptor& socket, unsigned type, const fs::NetlinkAttributes& body,
                   unsigned flags = 0);

// Makes a veth pair. `near` describes the end in the socket's network namespace. The other end is
// called `far_name`, lies in `far_network`, and takes frames of any size.
Status make_veth(const Descriptor& socket, fs::NetlinkAttributes near, const std::string& far_name,
                 const Descriptor& far_network);

// Keeps the kernel from making up an IPv6 address for the link.
void forbid_own_addresses(const Descriptor& socket, fs::NetlinkAttributes link);

}  // namespace hcafs::mount
