#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fs/abi/rdma_netlink.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {

// What becomes of one request of a netlink family that serves both real and simulated links.
struct LinkAnswer {
  // If this is false, the request must not reach the kernel.
  bool is_for_kernel = false;
  // The simulation's datagrams. If the request is for the kernel, it is a dump, and they go before
  // the end of the kernel's reply.
  std::vector<std::string> replies;
};

struct DumpKind {
  // The `op` and the `text` of the trace's line.
  std::string_view operation;
  std::string_view name;
  unsigned reply_type = 0;
};

// Leaves a dump to the kernel, and adds the messages that `describe` gives for each netdev.
LinkAnswer extend_dump(
    Call& call, hw::Host& host, const DumpKind& kind, const NetlinkRequest& request,
    const NetlinkSender& sender,
    const std::function<std::vector<NetlinkAttributes>(const hw::NetdevPtr&)>& describe);

}  // namespace hcafs::fs
