#pragma once

#include "fs/net/route_changes.h"

namespace hcafs::fs {

// Route netlink's messages about the IP addresses of a simulated netdev.

// As inet_fill_ifaddr and inet6_fill_ifaddr.
NetlinkAttributes describe_address(const hw::Netdev& netdev, const hw::Address& address);

// Call these two only inside World::change().
Status add_address(const RouteQuery& query);
Status delete_address(const RouteQuery& query);

}  // namespace hcafs::fs
