#pragma once

#include <vector>

#include "fs/abi/netlink_message.h"
#include "hw/host/host.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {

// The bodies of route netlink's messages about our netdevs.

// As rtnl_fill_ifinfo. `filter` is the request's IFLA_EXT_MASK. Only a client with CAP_NET_ADMIN
// is shown a bond's LACP system.
NetlinkAttributes describe_link(hw::Netdev& netdev, std::uint32_t filter = 0,
                                bool shows_lacp_system = false);
// As rtnl_fill_statsinfo.
NetlinkAttributes describe_statistics(hw::Netdev& netdev, std::uint32_t filter);

// The netdev that an event is about, directly or through its port. Otherwise null.
hw::Netdev* netdev_of(const hw::Event& event);

// What `ip monitor` hears of an event.
std::vector<Notification> route_notifications(const hw::Event& event);

}  // namespace hcafs::fs
