#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fs/abi/netlink_message.h"
#include "hw/host/host.h"

namespace hcafs::fs {

struct NetlinkSender {
  std::uint32_t port_id = 0;
  // It may change settings and read raw resources, as CAP_NET_ADMIN may on a real host.
  bool is_owner = false;
  // It is in another network namespace than our netdevs.
  bool in_container = false;
};

// The datagrams that the kernel would send back for one on an RDMA netlink socket. Its only error
// is kParked.
Result<std::vector<std::string>> answer_netlink(Call& call, hw::Host& host,
                                                const NetlinkSender& sender,
                                                std::string_view datagram);

// What `rdma monitor` hears of an event.
std::vector<Notification> rdma_notifications(const hw::Event& event);

}  // namespace hcafs::fs
