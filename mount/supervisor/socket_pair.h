#pragma once

#include <sys/socket.h>

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "fs/vfs/quota.h"
#include "hw/os/descriptor.h"

namespace hcafs::mount {

// A client that asks for a netlink socket gets one end of a connected SOCK_SEQPACKET Unix socket.
// Such a socket ignores the address of a send, so sends and receives work without being trapped,
// and the daemon learns of the last close by the end of the file.
struct SocketEnds {
  Descriptor client;
  Descriptor daemon;
  // The real netlink socket, for requests that are the kernel's to answer. It also keeps the port
  // id and the options. For NETLINK_RDMA that is all it does, so it is NETLINK_USERSOCK.
  Descriptor kernel;

  // Makes all three in the thread's network namespace, with the arguments of its socket(2).
  static Result<SocketEnds> make(pid_t thread, int type, int protocol);
};

// Many sockets may wait for the same notification, so they share its bytes.
using Datagram = std::shared_ptr<const std::string>;

// The daemon's end of such a pair, with the datagrams that the client has had no room for.
class SocketPair {
 public:
  // `other_user` is as in Call.
  SocketPair(Descriptor end, std::optional<uid_t> other_user);

  [[nodiscard]] int descriptor() const { return end_.get(); }
  // Whether the client has closed its end. What it sent before can still be received.
  [[nodiscard]] bool is_closed() const;

  struct Received {
    std::string bytes;
    ucred sender{};
  };
  // Fails with EAGAIN if there is nothing, and with EPIPE at the end of the file.
  Result<Received> receive() const;

  // Whether the client has left so much unread that further datagrams should be dropped.
  [[nodiscard]] bool is_full();
  void send(Datagram datagram);
  // Sends as many of the waiting datagrams as there is room for.
  void flush();
  [[nodiscard]] bool has_backlog() const { return !backlog_.empty(); }

 private:
  Descriptor end_;
  std::deque<Datagram> backlog_;
  std::size_t backlog_bytes_ = 0;
  fs::Quota::Share memory_;
};

// Takes the next datagram from a socket without waiting, whatever its size. `header` may have room
// for an address and for control messages.
TextResult receive_whole(int socket, msghdr& header);

}  // namespace hcafs::mount
