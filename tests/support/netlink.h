#pragma once

#include "fs/abi/rdma_netlink.h"

namespace hcafs::test {

// The replies to a datagram that no fault holds up.
inline std::vector<std::string> ask_netlink(hw::Host& host, const fs::NetlinkSender& sender,
                                            std::string_view datagram) {
  Call call;
  return fs::answer_netlink(call, host, sender, datagram).take();
}

}  // namespace hcafs::test
