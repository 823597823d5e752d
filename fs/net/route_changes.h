#pragma once

#include "fs/abi/netlink_message.h"
#include "fs/abi/rdma_netlink.h"
#include "hw/host/host.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {

// A request of route netlink that names one of our netdevs.
struct RouteQuery {
  hw::Host& host;
  const NetlinkRequest& request;
  const hw::NetdevPtr& netdev;
  const NetlinkSender& sender;
};

// Call these functions only inside World::change().
Status new_link(const RouteQuery& query);
Status set_link(const RouteQuery& query);
Status delete_link(const RouteQuery& query);
Status change_link_property(const RouteQuery& query);

}  // namespace hcafs::fs
