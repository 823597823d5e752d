#include "mount/supervisor/socket_calls.h"

#include <linux/netlink.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "hw/base/bytes.h"
#include "hw/base/process.h"

namespace hcafs::mount {
namespace {

constexpr std::size_t kMaxRequestBytes = 32768;
// More than any datagram of ours.
constexpr std::size_t kMaxReceivedBytes = 65536;
constexpr std::chrono::milliseconds kSignalCheckPeriod{50};

struct Piece {
  std::uint64_t address;
  std::size_t size;
};

// Where a call's arguments lie in the client's memory.
struct ClientBuffers {
  std::vector<Piece> pieces;
  // The struct msghdr, or 0 if the call has none.
  std::uint64_t header = 0;
  // For a receive: the sender's address, or 0, and its socklen_t.
  std::uint64_t name = 0;
  std::uint64_t name_size = 0;
};

Result<std::vector<Piece>> read_pieces(TrappedCall& call, std::uint64_t address,
                                       std::uint64_t count) {
  if (count > UIO_MAXIOV)
    return failure(call.number() == SYS_writev ? EINVAL : EMSGSIZE, "too many pieces");
  const std::string vectors = TRY(call.read(address, count * sizeof(iovec)));
  std::vector<Piece> pieces;
  for (std::size_t at = 0; at < vectors.size(); at += sizeof(iovec)) {
    const auto piece = from_bytes<iovec>(std::string_view(vectors).substr(at));
    pieces.push_back({reinterpret_cast<std::uintptr_t>(piece.iov_base), piece.iov_len});
  }
  return pieces;
}

Result<ClientBuffers> buffers_of(TrappedCall& call) {
  const std::uint64_t first = call.argument(1);
  if (call.number() == SYS_writev)
    return ClientBuffers{.pieces = TRY(read_pieces(call, first, call.argument(2)))};
  if (call.number() != SYS_sendmsg && call.number() != SYS_recvmsg) {
    return ClientBuffers{.pieces = {{first, call.argument(2)}},
                         .name = call.argument(4),
                         .name_size = call.argument(5)};
  }
  const auto message = from_bytes<msghdr>(TRY(call.read(first, sizeof(msghdr))));
  return ClientBuffers{
      .pieces = TRY(
          read_pieces(call, reinterpret_cast<std::uintptr_t>(message.msg_iov), message.msg_iovlen)),
      .header = first,
      .name = reinterpret_cast<std::uintptr_t>(message.msg_name),
      .name_size = first + offsetof(msghdr, msg_namelen)};
}

// As move_addr_to_user does.
Status write_sender(TrappedCall& call, const ClientBuffers& buffers, int room,
                    const sockaddr_nl& sender) {
  if (buffers.name == 0) return {};

  if (room < 0) return invalid("the address has a negative length");
  TRY(call.write(buffers.name, to_bytes(sender).substr(0, static_cast<std::size_t>(room))));
  return call.write(buffers.name_size, to_bytes(socklen_t{sizeof(sender)}));
}

struct ReceiveDeadline {
  std::optional<RealTime> time;
};

Error wait_for_datagram(TrappedCall& call, const NetlinkSocket& socket) {
  const RealTime now = RealTime::clock::now();
  std::optional<RealTime>& deadline = call.call.memory<ReceiveDeadline>().time;
  if (const auto timeout = socket.receive_timeout(); timeout && !deadline)
    deadline = now + *timeout;
  if (deadline && now >= *deadline) return failure(EAGAIN, "SO_RCVTIMEO has passed");
  // Under WAIT_KILLABLE_RECV a signal neither ends the call nor tells us. The kernel's own receive
  // finds it pending, and fails or restarts as the handler's flags say.
  if (has_pending_signal(call.thread())) return {kContinueInKernel, {}};
  return call.call.park(
      std::min<RealTime>(deadline.value_or(RealTime::max()), now + kSignalCheckPeriod));
}

}  // namespace

Result<std::string> read_sent(TrappedCall& call) {
  const ClientBuffers buffers = TRY(buffers_of(call));
  std::string sent;
  for (const Piece& piece : buffers.pieces) {
    if (piece.size > kMaxRequestBytes - sent.size()) return failure(EMSGSIZE, "too long");
    sent += TRY(call.read(piece.address, piece.size));
  }
  return sent;
}

Result<std::int64_t> receive_datagram(TrappedCall& call, const NetlinkSocket& socket,
                                      Backlogs& backlogs) {
  const auto flags = static_cast<int>(call.argument(call.number() == SYS_recvmsg ? 2 : 3));
  const ClientBuffers buffers = TRY(buffers_of(call));
  // A read may park, so all come before the datagram is taken.
  const int room =
      buffers.name == 0 ? 0 : from_bytes<int>(TRY(call.read(buffers.name_size, sizeof(int))));
  TRY(call.check_waiting());
  backlogs.flush(socket);
  std::string datagram(kMaxReceivedBytes, '\0');
  sockaddr_nl sender{};
  socklen_t sender_size = sizeof(sender);
  const ssize_t size = recvfrom(socket.descriptor(), datagram.data(), datagram.size(),
                                flags | MSG_DONTWAIT | MSG_TRUNC,
                                reinterpret_cast<sockaddr*>(&sender), &sender_size);
  if (size < 0) {
    if (errno != EAGAIN) return system_failure("recvfrom");
    if (backlogs.take_overrun(socket)) return failure(ENOBUFS, "unread replies were dropped");
    if ((flags & MSG_DONTWAIT) != 0 || !socket.is_blocking()) return failure(EAGAIN, "no datagram");
    return wait_for_datagram(call, socket);
  }
  // As netlink_recvmsg goes on with a dump, so that poll(2) finds the socket readable.
  backlogs.flush(socket);

  datagram.resize(std::min(datagram.size(), static_cast<std::size_t>(size)));
  std::size_t copied = 0;
  for (const Piece& piece : buffers.pieces) {
    const std::string_view part = std::string_view(datagram).substr(copied, piece.size);
    if (!part.empty()) TRY(call.write(piece.address, part));
    copied += part.size();
  }
  if (sender.nl_pid == socket.port_id()) sender.nl_pid = 0;
  TRY(write_sender(call, buffers, room, sender));
  if (buffers.header != 0) {
    const int outcome = copied < static_cast<std::size_t>(size) ? int{MSG_TRUNC} : 0;
    TRY(call.write(buffers.header + offsetof(msghdr, msg_flags), to_bytes(outcome)));
    TRY(call.write(buffers.header + offsetof(msghdr, msg_controllen), to_bytes(std::size_t{0})));
  }
  return (flags & MSG_TRUNC) != 0 ? size : static_cast<std::int64_t>(copied);
}

}  // namespace hcafs::mount
