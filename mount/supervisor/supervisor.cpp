#include "mount/supervisor/supervisor.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "fs/abi/rdma_netlink.h"
#include "hw/base/process.h"
#include "hw/host/codes.h"
#include "mount/supervisor/filter.h"
#include "mount/supervisor/stand_ins.h"

namespace hcafs::mount {
namespace {

constexpr std::size_t kMaxRequestBytes = 32768;
constexpr std::size_t kMaxBacklogs = 16;
// A client that has closed its socket looks like one that is slow to read.
constexpr std::chrono::seconds kUnreadTimeout{30};

Result<std::int64_t> make_netlink_socket(const TrappedCall& call) {
  const auto type = static_cast<int>(call.argument(1));
  const Descriptor made(socket(AF_NETLINK, type | SOCK_CLOEXEC, NETLINK_USERSOCK));
  if (!made) return system_failure("socket");
  for (int number = kFirstNetlinkDescriptor; number < kFirstNetlinkDescriptor + kNetlinkDescriptors;
       ++number) {
    struct stat status {};
    if (lstat(fmt::format("/proc/{}/fd/{}", call.thread(), number).c_str(), &status) == 0) continue;
    if (errno != ENOENT) return system_failure("the client's descriptors", EPROTONOSUPPORT);
    return TRY(call.add_descriptor(made, (type & SOCK_CLOEXEC) != 0, number));
  }
  return failure(EMFILE, "too many RDMA netlink sockets");
}

// Nothing if it is some other socket that happens to have such a number.
std::optional<std::uint32_t> port_id_of(const Descriptor& socket) {
  const auto option = [&](int name) {
    int value = -1;
    socklen_t size = sizeof(value);
    getsockopt(socket.get(), SOL_SOCKET, name, &value, &size);
    return value;
  };
  if (option(SO_DOMAIN) != AF_NETLINK || option(SO_PROTOCOL) != NETLINK_USERSOCK)
    return std::nullopt;
  sockaddr_nl address{.nl_family = AF_NETLINK};
  socklen_t size = sizeof(address);
  // As a first send would. It fails if the client has bound it.
  static_cast<void>(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size));
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return address.nl_pid;
}

Result<std::string> read_sent(TrappedCall& call) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> pieces;
  if (call.number() == SYS_sendto) {
    pieces.emplace_back(call.argument(1), call.argument(2));
  } else {
    const auto header = call.read(call.argument(1), sizeof(msghdr));
    if (!header) return header.error();
    const auto message = from_bytes<msghdr>(*header);
    if (message.msg_iovlen > UIO_MAXIOV) return failure(EMSGSIZE, "too many pieces");
    const std::string vectors = TRY(call.read(reinterpret_cast<std::uintptr_t>(message.msg_iov),
                                              message.msg_iovlen * sizeof(iovec)));
    for (std::size_t at = 0; at < vectors.size(); at += sizeof(iovec)) {
      const auto piece = from_bytes<iovec>(std::string_view(vectors).substr(at));
      pieces.emplace_back(reinterpret_cast<std::uintptr_t>(piece.iov_base), piece.iov_len);
    }
  }
  std::string sent;
  for (const auto& [address, size] : pieces) {
    if (size > kMaxRequestBytes - sent.size()) return failure(EMSGSIZE, "too long");
    sent += TRY(call.read(address, size));
  }
  return sent;
}

}  // namespace

Supervisor::Supervisor(hw::Host& host, Session& session, Descriptor listener)
    : host_(host),
      session_(session),
      listener_(std::move(listener)),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  host.world().has_stand_ins = true;
  session.after_generation_change([&host] { place_stand_ins(host); });
  session.loop().watch(listener_.get(), [this] { take_call(); });
  session.loop().watch(timer_.get(), [this] { deliver(); });
}

void Supervisor::take_call() {
  // Receiving would block once the last client has gone, or if this one has changed its mind.
  pollfd waiting{listener_.get(), POLLIN, 0};
  poll(&waiting, 1, 0);
  if ((waiting.revents & POLLHUP) != 0) session_.loop().unwatch(listener_.get());
  const auto call = std::make_shared<TrappedCall>();
  if ((waiting.revents & POLLIN) == 0 || !call->receive(listener_)) return;
  if (call->number() == SYS_ioctl) return serve_verbs(call);
  if (call->number() == SYS_socket) return call->answer(make_netlink_socket(*call));
  serve_send(call);
}

void Supervisor::serve(const std::shared_ptr<TrappedCall>& call,
                       std::function<Result<std::int64_t>()> attempt) {
  auto try_to_answer = [this, call, attempt = std::move(attempt),
                        outcome = Result<std::int64_t>(Error{kParked, {}})]() mutable {
    if (outcome.code() == kParked) outcome = attempt();
    if (outcome.code() == kParked || !session_.wait_until_published(call->call)) return false;
    call->answer(outcome);
    return true;
  };
  if (try_to_answer()) return;
  // Seccomp does not say when a caller dies, but its pidfd does.
  Parking& parking = host_.world().gate.parking();
  const auto process = std::make_shared<Descriptor>(call->process());
  session_.loop().watch(process->get(), [this, &parking, number = process->get()] {
    session_.loop().unwatch(number);
    parking.request_retry();
  });
  parking.request_retry();
  parking.park(Call(), [this, call, process, try_to_answer](Call& parked) mutable {
    const bool done = !call->check_waiting() || try_to_answer();
    if (done) session_.loop().unwatch(process->get());
    parked.park(call->call.retry_at());
    return done;
  });
}

void Supervisor::serve_verbs(const std::shared_ptr<TrappedCall>& call) {
  const auto device = device_behind(host_, call->thread(), static_cast<int>(call->argument(0)));
  // If we may not look at the client, ENOTTY from /dev/zero would have it write its commands there.
  if (!device && errno == EACCES) return call->answer(system_failure("the client's descriptors"));
  if (!device) return call->continue_in_kernel();
  serve(call, [call, device = *device]() -> Result<std::int64_t> {
    TRY(fs::answer_verbs(device, *call, call->argument(2)));
    return 0;
  });
}

void Supervisor::serve_send(const std::shared_ptr<TrappedCall>& call) {
  const auto number = static_cast<int>(call->argument(0));
  // Closing a copy of some other file might wait for this very thread.
  std::array<char, 8> kind{};
  const ssize_t named = readlink(fmt::format("/proc/{}/fd/{}", call->thread(), number).c_str(),
                                 kind.data(), kind.size() - 1);
  auto socket = named > 0 && std::string_view(kind.data()) == "socket:"
                    ? call->copy_descriptor(number)
                    : Error();
  const auto port_id = socket ? port_id_of(*socket) : std::nullopt;
  struct stat status {};
  if (!port_id || fstat(socket->get(), &status) != 0) return call->continue_in_kernel();
  if (backlogs_.contains(status.st_ino) || backlogs_.size() >= kMaxBacklogs)
    return call->answer(failure(ENOBUFS, "earlier replies are unread"));
  const auto sent = read_sent(*call);
  if (!sent) return call->answer(sent.error());
  const fs::NetlinkSender sender{*port_id, user_of(call->thread()) == geteuid()};
  serve(call,
        [this, call, sender, inode = status.st_ino, sent = *sent,
         socket = std::make_shared<Descriptor>(std::move(*socket))]() -> Result<std::int64_t> {
          auto replies = TRY(fs::answer_netlink(call->call, host_, sender, sent));
          backlogs_[inode] = {
              std::move(*socket),
              sender.port_id,
              {std::make_move_iterator(replies.begin()), std::make_move_iterator(replies.end())},
              RealTime::clock::now()};
          deliver();
          return static_cast<std::int64_t>(sent.size());
        });
}

void Supervisor::deliver() {
  const RealTime now = RealTime::clock::now();
  for (auto entry = backlogs_.begin(); entry != backlogs_.end();) {
    Backlog& backlog = entry->second;
    const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_pid = backlog.port_id};
    for (; !backlog.datagrams.empty(); backlog.datagrams.pop_front(), backlog.progressed = now) {
      const std::string& datagram = backlog.datagrams.front();
      if (sendto(backlog.socket.get(), datagram.data(), datagram.size(), MSG_DONTWAIT,
                 reinterpret_cast<const sockaddr*>(&address), sizeof(address)) < 0)
        break;
    }
    entry = backlog.datagrams.empty() || now - backlog.progressed > kUnreadTimeout
                ? backlogs_.erase(entry)
                : std::next(entry);
  }
  const itimerspec again{.it_value = {0, backlogs_.empty() ? 0 : 2'000'000}};
  timerfd_settime(timer_.get(), 0, &again, nullptr);
}

}  // namespace hcafs::mount
