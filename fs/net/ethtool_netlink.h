#pragma once

#include "fs/net/link_answer.h"
#include "fs/net/link_finder.h"

namespace hcafs::fs {

// The generic netlink family "ethtool". The simulation answers the queries that its ioctl answers.

// Decides who answers one request of that family. It may park, but it never fails.
Result<LinkAnswer> answer_ethtool_netlink(Call& call, const LinkFinder& links,
                                          const NetlinkSender& sender, NetlinkRequest request);

// Whether a message of that family from the kernel describes a hidden link.
bool ethtool_tells_of_hidden_link(const LinkFinder& links, NetlinkRequest message);

}  // namespace hcafs::fs
