#pragma once

#include <set>
#include <string>
#include <vector>

#include "fs/abi/client.h"
#include "fs/abi/rdma_netlink.h"

namespace hcafs::fs {

// Route netlink is the machine's own, with our netdevs beside its links. So the kernel answers
// most requests, and we add to its dumps.

struct RouteAnswer {
  // The datagram is for the kernel. Otherwise it must not get there, and these answer it.
  bool is_for_kernel = false;
  std::vector<std::string> replies;

  // For a dump of the kernel's: its sequence number, and the datagrams that go before its end.
  std::optional<std::uint32_t> dump;
  std::vector<std::string> additions;
};

// Its only error is kParked.
Result<RouteAnswer> answer_route(Call& call, hw::Host& host, const NetlinkSender& sender,
                                 std::string_view datagram);

struct KernelDump {
  std::string kept;
  // The NLMSG_DONE, if it was there.
  std::string end;
};

// Takes a datagram of the kernel's dumps apart. A link of the machine's that has the name of one of
// ours is hidden, as in sysfs, and so are its addresses. `hidden` keeps their indexes from one dump
// to the next.
KernelDump split_kernel_dump(hw::Host& host, std::string_view datagram,
                             std::set<std::uint32_t>& hidden);

}  // namespace hcafs::fs
