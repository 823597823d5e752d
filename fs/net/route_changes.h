#pragma once

#include "fs/abi/netlink_message.h"
#include "hw/host/host.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {

// A request of route netlink that names one of our netdevs.
struct RouteQuery {
  hw::Host& host;
  const NetlinkRequest& request;
  const hw::NetdevPtr& netdev;
};

// Call these functions only inside World::change().
Status new_link(const RouteQuery& query);
Status set_link(const RouteQuery& query);
Status delete_link(const RouteQuery& query);
Status change_link_property(const RouteQuery& query);
Status add_address(const RouteQuery& query);
Status delete_address(const RouteQuery& query);

}  // namespace hcafs::fs
