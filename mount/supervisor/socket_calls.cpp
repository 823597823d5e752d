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
#include "hw/base/text.h"

namespace hcafs::mount {
namespace {

// The kernel's default SO_SNDBUF.
constexpr std::size_t kMaxRequestBytes = 212992;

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
  Piece control{};
};

Result<std::vector<Piece>> read_pieces(TrappedCall& call, std::uint64_t address,
                                       std::uint64_t count) {
  if (count > UIO_MAXIOV)
    return failure(call.number() == SYS_writev || call.number() == SYS_readv ? EINVAL : EMSGSIZE,
                   "too many pieces");
  const std::string vectors = TRY(call.read(address, count * sizeof(iovec)));
  std::vector<Piece> pieces;
  for (std::size_t at = 0; at < vectors.size(); at += sizeof(iovec)) {
    const auto piece = from_bytes<iovec>(std::string_view(vectors).substr(at));
    pieces.push_back({reinterpret_cast<std::uintptr_t>(piece.iov_base), piece.iov_len});
  }
  return pieces;
}

Result<ClientBuffers> buffers_in(TrappedCall& call, std::uint64_t header) {
  const auto message = from_bytes<msghdr>(TRY(call.read(header, sizeof(msghdr))));
  return ClientBuffers{
      .pieces = TRY(
          read_pieces(call, reinterpret_cast<std::uintptr_t>(message.msg_iov), message.msg_iovlen)),
      .header = header,
      .name = reinterpret_cast<std::uintptr_t>(message.msg_name),
      .name_size = header + offsetof(msghdr, msg_namelen),
      .control = {reinterpret_cast<std::uintptr_t>(message.msg_control), message.msg_controllen}};
}

// Of several messages, those of the one at `index`.
Result<ClientBuffers> buffers_of(TrappedCall& call, std::size_t index = 0) {
  const std::uint64_t first = call.argument(1);
  switch (call.number()) {
    case SYS_read:
    case SYS_write:
      return ClientBuffers{.pieces = {{first, call.argument(2)}}};
    case SYS_readv:
    case SYS_writev:
      return ClientBuffers{.pieces = TRY(read_pieces(call, first, call.argument(2)))};
    case SYS_recvfrom:
    case SYS_sendto:
      return ClientBuffers{.pieces = {{first, call.argument(2)}},
                           .name = call.argument(4),
                           .name_size = call.argument(5)};
    default:
      return buffers_in(call, first + index * sizeof(mmsghdr));
  }
}

std::size_t message_count(const TrappedCall& call) {
  return call.number() == SYS_sendmmsg
             ? std::min<std::size_t>(static_cast<unsigned>(call.argument(2)), UIO_MAXIOV)
             : 1;
}

int receive_flags(const TrappedCall& call) {
  if (call.number() == SYS_read || call.number() == SYS_readv) return 0;
  return static_cast<int>(call.argument(call.number() == SYS_recvmsg ? 2 : 3));
}

Status write_header(TrappedCall& call, const ClientBuffers& buffers, std::string control,
                    bool is_cut) {
  const bool fits = buffers.control.address != 0 && control.size() <= buffers.control.size;
  const int flags = (is_cut ? int{MSG_TRUNC} : 0) | (fits || control.empty() ? 0 : int{MSG_CTRUNC});
  if (!fits) control.clear();
  if (!control.empty()) TRY(call.write(buffers.control.address, control));
  TRY(call.write(buffers.header + offsetof(msghdr, msg_controllen), to_bytes(control.size())));
  return call.write(buffers.header + offsetof(msghdr, msg_flags), to_bytes(flags));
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
  // The kernel's own receive finds a signal pending, and fails or restarts as the handler's flags
  // say.
  if (has_pending_signal(call.thread())) return {kContinueInKernel, {}};
  return park_until_signal_check(call, deadline);
}

}  // namespace

Result<std::string> read_sent(TrappedCall& call) {
  std::string sent;
  for (std::size_t index = 0; index < message_count(call); ++index) {
    sent.resize(NLMSG_ALIGN(sent.size()));
    const ClientBuffers buffers = TRY(buffers_of(call, index));
    for (const Piece& piece : buffers.pieces) {
      if (piece.size > kMaxRequestBytes - sent.size()) return failure(EMSGSIZE, "too long");
      sent += TRY(call.read(piece.address, piece.size));
    }
  }
  return sent;
}

Result<std::int64_t> report_sent(TrappedCall& call, std::size_t bytes) {
  if (call.number() != SYS_sendmmsg) return static_cast<std::int64_t>(bytes);
  for (std::size_t index = 0; index < message_count(call); ++index) {
    const ClientBuffers buffers = TRY(buffers_of(call, index));
    unsigned size = 0;
    for (const Piece& piece : buffers.pieces) size += static_cast<unsigned>(piece.size);
    TRY(call.write(buffers.header + offsetof(mmsghdr, msg_len), to_bytes(size)));
  }
  return static_cast<std::int64_t>(message_count(call));
}

Error park_until_signal_check(TrappedCall& call, std::optional<RealTime> deadline) {
  return call.call.park(std::min<RealTime>(deadline.value_or(RealTime::max()),
                                           RealTime::clock::now() + kSignalCheckPeriod));
}

bool is_receive(int call_number) {
  constexpr int kReceives[] = {SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg};
  return is_one_of(kReceives, call_number);
}

Result<std::int64_t> receive_datagram(TrappedCall& call, const NetlinkSocket& socket,
                                      Mailbag& mailbag) {
  const int flags = receive_flags(call);
  const Result<Mailbag::Mail> mail = mailbag.next(socket);
  if (mail.code() == EAGAIN && (flags & MSG_DONTWAIT) == 0 && socket.is_blocking())
    return wait_for_datagram(call, socket);
  if (!mail) return mail.error();
  // The kernel's recvmmsg would go on to the datagrams behind it.
  if (!mail->parcel && call.number() != SYS_recvmmsg) return Error{kContinueInKernel, {}};

  // A read may park, so all come before the datagram is taken.
  const ClientBuffers buffers = TRY(buffers_of(call));
  const int room =
      buffers.name == 0 ? 0 : from_bytes<int>(TRY(call.read(buffers.name_size, sizeof(int))));
  TRY(call.check_waiting());
  if ((flags & MSG_PEEK) == 0) mailbag.take(socket, *mail);

  std::size_t copied = 0;
  for (const Piece& piece : buffers.pieces) {
    const std::string_view part = std::string_view(mail->bytes).substr(copied, piece.size);
    if (!part.empty()) TRY(call.write(piece.address, part));
    copied += part.size();
  }
  TRY(write_sender(call, buffers, room, {.nl_family = AF_NETLINK, .nl_groups = mail->groups}));
  if (buffers.header != 0)
    TRY(write_header(call, buffers, socket.control_messages(mail->groups),
                     copied < mail->bytes.size()));
  const std::size_t reported = (flags & MSG_TRUNC) != 0 ? mail->bytes.size() : copied;
  if (call.number() != SYS_recvmmsg) return static_cast<std::int64_t>(reported);
  TRY(call.write(buffers.header + offsetof(mmsghdr, msg_len),
                 to_bytes(static_cast<unsigned>(reported))));
  return 1;
}

}  // namespace hcafs::mount
