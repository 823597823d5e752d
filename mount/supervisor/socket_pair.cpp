#include "mount/supervisor/socket_pair.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>

#include <array>

#include "hw/util/bytes.h"
#include "mount/network/namespace_visit.h"

namespace hcafs::mount {
namespace {

constexpr unsigned kMostBacklogBytes = 4 << 20;

// Clients check that a datagram comes from a 12-byte address with port 0. An accepted socket keeps
// its listener's address, so the listener takes an abstract name that has those bytes, and is
// closed at once. The name can differ in one byte of padding, in case another daemon has it just
// then.
Status listen_as_kernel(const Descriptor& listener, const Descriptor& client, int protocol) {
  // libudev ignores a uevent that was not sent to a multicast group.
  const sockaddr_nl kernel{.nl_family = AF_UNIX,
                           .nl_groups = protocol == NETLINK_KOBJECT_UEVENT ? 1U : 0U};
  std::string name = to_bytes(kernel);
  const auto* address = reinterpret_cast<const sockaddr*>(name.data());
  char& padding = name[offsetof(sockaddr_nl, nl_pid) - 1];
  while (bind(listener.get(), address, sizeof(kernel)) != 0) {
    if (errno != EADDRINUSE || ++padding == 0) return system_failure("bind", ENOBUFS);
  }
  if (listen(listener.get(), SOMAXCONN) != 0 || connect(client.get(), address, sizeof(kernel)) != 0)
    return system_failure("connect", ENOBUFS);
  return {};
}

// Any process of the network namespace could have connected to the listener too.
Result<Descriptor> accept_own_connection(const Descriptor& listener) {
  while (true) {
    Descriptor accepted(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    ucred peer{};
    socklen_t size = sizeof(peer);
    if (!accepted || getsockopt(accepted.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
      return system_failure("accept");
    if (peer.pid == getpid()) return accepted;
  }
}

}  // namespace

Result<SocketEnds> SocketEnds::make(pid_t thread, int type, int protocol) {
  constexpr SocketKind kUnix{AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK};
  std::vector<Descriptor> sockets = TRY(sockets_beside(
      thread,
      {{AF_NETLINK, type, protocol == NETLINK_RDMA ? NETLINK_USERSOCK : protocol}, kUnix, kUnix}));
  const Descriptor& listener = sockets[2];
  SocketEnds ends{.client = std::move(sockets[1]), .kernel = std::move(sockets[0])};
  TRY(listen_as_kernel(listener, ends.client, protocol));
  ends.daemon = TRY(accept_own_connection(listener));
  // The kernel can send a burst before the daemon gets to read. Without CAP_NET_ADMIN only the
  // first option works, up to net.core.rmem_max.
  for (const int option : {SO_RCVBUF, SO_RCVBUFFORCE})
    setsockopt(ends.kernel.get(), SOL_SOCKET, option, &kMostBacklogBytes, sizeof(int));
  const int on = 1;
  if (setsockopt(ends.daemon.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) != 0 ||
      fcntl(ends.client.get(), F_SETFL, (type & SOCK_NONBLOCK) != 0 ? O_NONBLOCK : 0) != 0)
    return system_failure("socket");
  return ends;
}

SocketPair::SocketPair(Descriptor end, std::optional<uid_t> other_user) : end_(std::move(end)) {
  static const auto quota = std::make_shared<fs::Quota>(32 << 20, 128 << 20);
  memory_.open(quota, other_user);
}

bool SocketPair::is_closed() const {
  pollfd state{end_.get(), 0, 0};
  return poll(&state, 1, 0) > 0;
}

TextResult receive_whole(int socket, msghdr& header) {
  const ssize_t size = recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  if (size < 0) return Error{errno, {}};
  std::string bytes(static_cast<std::size_t>(size), '\0');
  iovec room{bytes.data(), bytes.size()};
  header.msg_iov = &room;
  header.msg_iovlen = 1;
  const bool is_taken = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) >= 0;
  header.msg_iov = nullptr;
  if (!is_taken) return Error{errno, {}};
  return bytes;
}

Result<SocketPair::Received> SocketPair::receive() const {
  // There is room for the credentials only, so the kernel discards descriptors that a client sends.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr header{.msg_control = control.data(), .msg_controllen = control.size()};
  TextResult bytes = receive_whole(end_.get(), header);
  // A client that closes with unread datagrams causes this error once, ahead of what it has sent.
  if (bytes.code() == ECONNRESET) bytes = receive_whole(end_.get(), header);
  if (!bytes) return bytes.error();
  if (header.msg_controllen == 0) return Error{EPIPE, {}};
  return Received{std::move(bytes).take(),
                  from_bytes<ucred>({control.data() + sizeof(cmsghdr), sizeof(ucred)})};
}

bool SocketPair::is_full() {
  flush();
  return backlog_bytes_ > kMostBacklogBytes || !memory_.set(backlog_bytes_);
}

void SocketPair::send(Datagram datagram) {
  backlog_bytes_ += datagram->size();
  backlog_.push_back(std::move(datagram));
  if (backlog_.size() == 1) flush();
}

void SocketPair::flush() {
  while (!backlog_.empty()) {
    const std::string& bytes = *backlog_.front();
    // Any other error means that the client has gone, and the datagram is dropped.
    if (::send(end_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
        errno == EAGAIN)
      return;
    backlog_bytes_ -= bytes.size();
    backlog_.pop_front();
  }
  static_cast<void>(memory_.set(0));
}

}  // namespace hcafs::mount
