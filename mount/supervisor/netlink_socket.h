#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "hw/base/clock.h"
#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Our copy of a client's netlink socket, which is really NETLINK_USERSOCK. It sends the replies to
// itself, so bind, poll, read and the socket options need no help.
//
// A copy keeps the socket and its port id alive, so hold one only while the client is in a call.
class NetlinkSocket {
 public:
  // Makes a socket for a thread that has asked for this type and protocol. Where we may, it is in
  // that thread's network namespace, since the interface ioctls work on any socket's.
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

  // Zero until it is bound.
  [[nodiscard]] std::uint32_t port_id() const;
  // As netlink_autobind does on a first send.
  void autobind() const;
  // Puts a datagram in its receive buffer; EAGAIN if that is full.
  [[nodiscard]] Status push(std::string_view datagram) const;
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
