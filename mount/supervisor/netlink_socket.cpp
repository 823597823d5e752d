#include "mount/supervisor/netlink_socket.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <string>

#include "fs/abi/netlink_message.h"
#include "hw/base/bytes.h"
#include "hw/base/process.h"
#include "mount/supervisor/network.h"

namespace hcafs::mount {
namespace {

// Nothing tells us when a client closes a socket, so a list of ours could only grow. Each carries
// this mark, plus its protocol, in SO_RCVLOWAT, which netlink ignores.
constexpr int kSocketMark = 0x68636100;
// The sender that a token claims.
constexpr std::uint32_t kTokenMark = 0x68636166;

template <typename T>
T socket_option(const Descriptor& socket, int name, int level = SOL_SOCKET) {
  T value{};
  socklen_t size = sizeof(value);
  getsockopt(socket.get(), level, name, &value, &size);
  return value;
}

sockaddr_nl address_of(const Descriptor& socket) {
  sockaddr_nl address{};
  socklen_t size = sizeof(address);
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return address;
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
  const bool is_real = protocol != NETLINK_RDMA;
  Result<Descriptor> made =
      socket_beside(thread, AF_NETLINK, type, is_real ? protocol : NETLINK_USERSOCK);
  // Use our own network namespace instead: only an interface ioctl on the socket could tell.
  if (!made && !is_real) made = socket_beside(getpid(), AF_NETLINK, type, NETLINK_USERSOCK);
  const int mark = kSocketMark + protocol;
  if (made && setsockopt(made->get(), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof(mark)) != 0)
    return system_failure("socket");
  return made;
}

std::optional<NetlinkSocket> NetlinkSocket::find(pid_t thread, int number,
                                                 const std::function<void(Descriptor)>& discard) {
  if (!is_netlink(thread, number)) return std::nullopt;
  const pid_t process = process_of(thread);
  const Descriptor handle = open_process(process);
  Descriptor copy = copy_descriptor(handle, number);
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

int NetlinkSocket::protocol() const { return socket_option<int>(copy_, SO_RCVLOWAT) - kSocketMark; }

std::uint32_t NetlinkSocket::port_id() const { return address_of(copy_).nl_pid; }

Status NetlinkSocket::bind_to(std::uint32_t port_id) const {
  // A bind also sets the first 32 groups.
  sockaddr_nl address = address_of(copy_);
  address.nl_pid = port_id;
  return bind(copy_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0
             ? Status()
             : system_failure("bind");
}

void NetlinkSocket::autobind() const {
  if (port_id() == 0 && !bind_to(static_cast<std::uint32_t>(process_)))
    static_cast<void>(bind_to(0));
}

bool NetlinkSocket::is_member(unsigned group) const {
  return (address_of(copy_).nl_groups >> (group - 1) & 1) != 0;
}

// A token is an acknowledgement. A real socket gets one for any message with NLM_F_ACK, and without
// NLM_F_REQUEST netlink_rcv_skb does nothing else. So this takes no capability, and changes
// nothing.
Status NetlinkSocket::push_token(std::uint32_t id) const {
  autobind();
  // SELinux logs a type that it does not know on a route socket.
  const nlmsghdr request{
      sizeof(nlmsghdr),
      static_cast<std::uint16_t>(protocol() == NETLINK_ROUTE ? RTM_GETANYCAST : NLMSG_NOOP),
      NLM_F_ACK, id, kTokenMark};
  const bool is_real = protocol() != NETLINK_RDMA;
  const std::string datagram =
      is_real ? to_bytes(request)
              : fs::netlink_message(NLMSG_ERROR, 0, to_bytes(nlmsgerr{0, request}));
  const sockaddr_nl to{.nl_family = AF_NETLINK, .nl_pid = is_real ? 0 : port_id()};
  const auto send = [&] {
    return sendto(copy_.get(), datagram.data(), datagram.size(), MSG_DONTWAIT,
                  reinterpret_cast<const sockaddr*>(&to), sizeof(to)) >= 0;
  };
  if (send()) return {};
  // After connect(2), netlink_getsockbyportid admits only the peer. An unconnected socket has the
  // same peer, port 0, so the client does not see this undone.
  const sockaddr nobody{.sa_family = AF_UNSPEC};
  if (errno == ECONNREFUSED && connect(copy_.get(), &nobody, sizeof(nobody)) == 0 && send())
    return {};
  return system_failure("cannot queue a reply");
}

std::optional<std::uint32_t> NetlinkSocket::token_in(std::string_view datagram) {
  const auto message = fs::NetlinkRequest::take(datagram);
  if (!message || message->type != NLMSG_ERROR) return std::nullopt;
  const nlmsghdr request = message->header<nlmsgerr>().msg;
  return request.nlmsg_pid == kTokenMark ? std::optional(request.nlmsg_seq) : std::nullopt;
}

Result<NetlinkSocket::Datagram> NetlinkSocket::peek() const {
  // netlink_dump fills the largest buffer that the socket has been read with, so ours must not be
  // larger than the datagram.
  const ssize_t size = recv(copy_.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  if (size < 0) return system_failure("recv");
  std::string bytes(static_cast<std::size_t>(size), '\0');
  sockaddr_nl sender{};
  socklen_t sender_size = sizeof(sender);
  if (recvfrom(copy_.get(), bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT,
               reinterpret_cast<sockaddr*>(&sender), &sender_size) < 0)
    return system_failure("recv");
  return Datagram{std::move(bytes), sender.nl_groups};
}

void NetlinkSocket::drop_first() const {
  // A pending ENOBUFS comes before any datagram.
  if (recv(copy_.get(), nullptr, 0, MSG_DONTWAIT) < 0 && errno == ENOBUFS)
    recv(copy_.get(), nullptr, 0, MSG_DONTWAIT);
}

std::string NetlinkSocket::control_messages(std::uint32_t groups) const {
  std::string messages;
  const auto add = [&](int level, int type, const std::string& data) {
    const std::size_t end = messages.size() + CMSG_SPACE(data.size());
    messages += to_bytes(cmsghdr{CMSG_LEN(data.size()), level, type}) + data;
    messages.resize(end);
  };
  if (socket_option<int>(copy_, NETLINK_PKTINFO, SOL_NETLINK) != 0)
    add(SOL_NETLINK, NETLINK_PKTINFO, to_bytes(static_cast<std::uint32_t>(std::bit_width(groups))));
  if (socket_option<int>(copy_, SO_PASSCRED) != 0)
    add(SOL_SOCKET, SCM_CREDENTIALS, to_bytes(ucred{}));
  return messages;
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
