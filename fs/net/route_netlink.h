#pragma once

#include <vector>

#include "fs/net/link_answer.h"
#include "fs/net/link_finder.h"

namespace hcafs::fs {

// Route netlink shows the simulated interfaces beside the real links. The kernel answers most
// requests, and the simulation adds to its dumps.

// Decides who answers one request. It may park, but it never fails.
Result<LinkAnswer> answer_route(Call& call, const LinkFinder& links, const NetlinkSender& sender,
                                NetlinkRequest request);

// Whether a message from the kernel describes a hidden link, or an address of one.
bool tells_of_hidden_link(const LinkFinder& links, NetlinkRequest message);

// The attributes of a request about a link, followed by those of its peer if it makes a veth pair.
std::vector<NetlinkAttribute> link_attributes_with_peer(NetlinkRequest request);

}  // namespace hcafs::fs
