#include "mount/supervisor/netlink_socket.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>

#include "hw/base/process.h"

namespace hcafs::mount {
namespace {

// Nothing tells us when a client closes a socket, so a list of ours could only grow. Each carries
// this mark, plus its protocol, in SO_RCVLOWAT, which netlink ignores.
constexpr int kSocketMark = 0x68636100;

template <typename T>
T socket_option(const Descriptor& socket, int name) {
  T value{};
  socklen_t size = sizeof(value);
  getsockopt(socket.get(), SOL_SOCKET, name, &value, &size);
  return value;
}

// Closing a copy of any other file might wait: for this very thread, if the file is on our mount.
bool is_netlink(pid_t thread, int number) {
  const std::string link = fmt::format("/proc/{}/fd/{}", thread, number);
  std::array<char, 8> kind{};
  std::array<char, 32> protocol{};
  return readlink(link.c_str(), kind.data(), kind.size() - 1) > 0 &&
         std::string_view(kind.data()) == "socket:" &&
         getxattr(link.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1) > 0 &&
         std::string_view(protocol.data()) == "NETLINK";
}

}  // namespace

Result<Descriptor> NetlinkSocket::make(pid_t thread, int type, int protocol) {
  const Descriptor home = TRY(Descriptor::open("/proc/thread-self/ns/net", O_RDONLY));
  const auto theirs = Descriptor::open(fmt::format("/proc/{}/ns/net", thread), O_RDONLY);
  // The first setns only asks whether we could come back.
  const bool moved =
      theirs && setns(home.get(), CLONE_NEWNET) == 0 && setns(theirs->get(), CLONE_NEWNET) == 0;
  Descriptor made(socket(AF_NETLINK, type | SOCK_CLOEXEC, NETLINK_USERSOCK));
  const int code = errno;
  if (moved) setns(home.get(), CLONE_NEWNET);
  errno = code;
  const int mark = kSocketMark + protocol;
  if (!made || setsockopt(made.get(), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof(mark)) != 0)
    return system_failure("socket");
  return made;
}

std::optional<NetlinkSocket> NetlinkSocket::find(pid_t thread, int number,
                                                 const std::function<void(Descriptor)>& discard) {
  if (!is_netlink(thread, number)) return std::nullopt;
  const pid_t process = process_of(thread);
  const Descriptor handle(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
  Descriptor copy(static_cast<int>(syscall(SYS_pidfd_getfd, handle.get(), number, 0)));
  if (socket_option<int>(copy, SO_RCVLOWAT) / MAX_LINKS != kSocketMark / MAX_LINKS ||
      socket_option<int>(copy, SO_DOMAIN) != AF_NETLINK) {
    discard(std::move(copy));
    return std::nullopt;
  }
  return NetlinkSocket(std::move(copy), process, number);
}

std::uint64_t NetlinkSocket::cookie() const {
  return socket_option<std::uint64_t>(copy_, SO_COOKIE);
}

std::uint32_t NetlinkSocket::port_id() const {
  sockaddr_nl address{};
  socklen_t size = sizeof(address);
  getsockname(copy_.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return address.nl_pid;
}

void NetlinkSocket::autobind() const {
  const sockaddr_nl address{.nl_family = AF_NETLINK};
  if (port_id() == 0)
    static_cast<void>(
        bind(copy_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)));
}

Status NetlinkSocket::push(std::string_view datagram) const {
  const sockaddr_nl self{.nl_family = AF_NETLINK, .nl_pid = port_id()};
  const auto send_to_self = [&] {
    return sendto(copy_.get(), datagram.data(), datagram.size(), MSG_DONTWAIT,
                  reinterpret_cast<const sockaddr*>(&self), sizeof(self)) >= 0;
  };
  if (send_to_self()) return {};
  // After connect(2), netlink_getsockbyportid admits only the peer. An unconnected socket has the
  // same peer, port 0, so the client does not see this undone.
  const sockaddr nobody{.sa_family = AF_UNSPEC};
  if (errno == ECONNREFUSED && connect(copy_.get(), &nobody, sizeof(nobody)) == 0 && send_to_self())
    return {};
  return system_failure("cannot queue a reply");
}

bool NetlinkSocket::is_blocking() const { return (fcntl(copy_.get(), F_GETFL) & O_NONBLOCK) == 0; }

std::optional<Duration> NetlinkSocket::receive_timeout() const {
  // A longer one could overflow a time point.
  constexpr time_t kLongest = 1'000'000'000;
  const auto timeout = socket_option<timeval>(copy_, SO_RCVTIMEO);
  if (timeout.tv_sec == 0 && timeout.tv_usec == 0) return std::nullopt;
  return std::chrono::seconds(std::min(timeout.tv_sec, kLongest)) +
         std::chrono::microseconds(timeout.tv_usec);
}

}  // namespace hcafs::mount
