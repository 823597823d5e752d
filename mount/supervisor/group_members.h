#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "fs/abi/netlink_message.h"
#include "mount/supervisor/mailbag.h"

namespace hcafs::mount {

// The netlink sockets that have joined a multicast group. It holds no copy of one, and looks for
// each when there is something to send.
class GroupMembers {
 public:
  // `discard` is for NetlinkSocket::find.
  GroupMembers(Mailbag& mailbag, std::function<void(Descriptor)> discard)
      : mailbag_(mailbag), discard_(std::move(discard)) {}

  // `groups` is as in sockaddr_nl. A real socket knows its own, so they count only for
  // NETLINK_RDMA.
  Status add(const NetlinkSocket& socket, std::uint32_t groups);
  [[nodiscard]] bool has_any(int protocol) const;
  void send(int protocol, const std::vector<fs::Notification>& notifications);

 private:
  struct Member {
    // Where the socket was last seen.
    pid_t process = 0;
    int number = -1;
    ino_t inode = 0;
    int protocol = 0;
    std::uint32_t groups = 0;
  };

  [[nodiscard]] std::optional<NetlinkSocket> find(std::uint64_t cookie, pid_t process,
                                                  int number) const;
  // Also among the other processes: a daemon's parent opens the socket, and exits.
  [[nodiscard]] std::optional<NetlinkSocket> search(std::uint64_t cookie, Member& member) const;

  Mailbag& mailbag_;
  std::function<void(Descriptor)> discard_;
  // By the socket's cookie.
  std::map<std::uint64_t, Member> members_;
};

}  // namespace hcafs::mount
