#pragma once

#include <map>
#include <memory>

#include "mount/supervisor/netlink_socket.h"

namespace hcafs::mount {

// The netlink sockets that one listener's clients have open.
class NetlinkSockets {
 public:
  // Serves the socket until its client closes it. `ends` keeps only the client's end.
  Status add(const NetlinkSocket::Setting& setting, SocketEnds& ends);
  // The socket behind one of a thread's descriptors, or null if that is any other file.
  [[nodiscard]] std::shared_ptr<NetlinkSocket> find(pid_t thread, int number) const;

  // Frees the port id if its socket has been closed. The loop may not have noticed that yet.
  void free_port(std::uint32_t port_id);

  [[nodiscard]] bool has_closed_socket() const;
  [[nodiscard]] bool has_listener(int protocol) const;
  void send(int protocol, const std::vector<fs::Notification>& notifications);

 private:
  struct Entry {
    std::shared_ptr<NetlinkSocket> socket;
    fs::Quota::Share share;
  };

  // By the inode number of the client's end.
  std::map<std::uint64_t, Entry> by_inode_;
};

// The inode number of the socket behind one of a thread's descriptors, or nullopt if that is no
// socket.
std::optional<std::uint64_t> socket_inode(pid_t thread, int number);

}  // namespace hcafs::mount
