#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/abi/netlink_message.h"
#include "hw/host/host.h"

namespace hcafs::fs {

struct NetlinkSender {
  std::uint32_t port_id = 0;
  // Whether it may change settings and read raw resources. The answer costs a read of /proc, so
  // only those requests ask.
  std::function<bool()> has_net_admin = [] { return false; };
  // It is in another network namespace than our netdevs.
  bool in_container = false;
  // The id of the socket's process, as the daemon sees it.
  pid_t process = 0;
};

// The datagrams that the kernel would send back for one on an RDMA netlink socket. It never fails,
// but it may park.
Result<std::vector<std::string>> answer_netlink(Call& call, hw::Host& host,
                                                const NetlinkSender& sender,
                                                std::string_view datagram);

// What `rdma monitor` hears of an event.
std::vector<Notification> rdma_notifications(const hw::Event& event);

}  // namespace hcafs::fs
