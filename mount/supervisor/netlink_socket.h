#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hw/base/clock.h"
#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Our copy of a client's netlink socket. One of NETLINK_RDMA is really NETLINK_USERSOCK. The other
// families are real, so that the kernel answers all that is not ours, under the client's own
// rights.
//
// A copy keeps the socket and its port id alive, so hold one only while the client is in a call.
class NetlinkSocket {
 public:
  // Makes a socket for a thread that has asked for this type and protocol, in its network
  // namespace.
  static Result<Descriptor> make(pid_t thread, int type, int protocol);
  // Nothing unless that descriptor of the thread is a socket from `make`.
  // `discard` gets our copy of any other file.
  static std::optional<NetlinkSocket> find(pid_t thread, int number,
                                           const std::function<void(Descriptor)>& discard);

  [[nodiscard]] int descriptor() const { return copy_.get(); }
  // SO_COOKIE, which the kernel never gives to another socket.
  [[nodiscard]] std::uint64_t cookie() const;
  // Where it was found.
  [[nodiscard]] pid_t process() const { return process_; }
  [[nodiscard]] int number() const { return number_; }

  // As the client asked for it.
  [[nodiscard]] int protocol() const;
  // Zero until it is bound.
  [[nodiscard]] std::uint32_t port_id() const;
  // As netlink_autobind does on a first send.
  void autobind() const;
  [[nodiscard]] Status bind_to(std::uint32_t port_id) const;
  [[nodiscard]] bool is_member(unsigned group) const;

  // Queues a token, which makes the socket readable and keeps its place among the kernel's
  // datagrams. EAGAIN if there is no room.
  [[nodiscard]] Status push_token(std::uint32_t id) const;
  // Nothing unless the datagram is a token.
  static std::optional<std::uint32_t> token_in(std::string_view datagram);

  struct Datagram {
    std::string bytes;
    // A bit for the multicast group that it was sent to, or 0.
    std::uint32_t groups = 0;
  };
  // The first in its queue; EAGAIN if there is none.
  [[nodiscard]] Result<Datagram> peek() const;
  void drop_first() const;

  // The control messages that it has asked for, with a datagram from the kernel.
  [[nodiscard]] std::string control_messages(std::uint32_t groups) const;
  [[nodiscard]] bool is_blocking() const;
  // SO_RCVTIMEO, if it is set.
  [[nodiscard]] std::optional<Duration> receive_timeout() const;

 private:
  NetlinkSocket(Descriptor copy, pid_t process, int number)
      : copy_(std::move(copy)), process_(process), number_(number) {}

  Descriptor copy_;
  pid_t process_;
  int number_;
};

}  // namespace hcafs::mount
