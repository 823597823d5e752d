#include "mount/supervisor/supervisor.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "fs/abi/rdma_netlink.h"
#include "hw/base/process.h"
#include "mount/supervisor/socket_calls.h"
#include "mount/supervisor/stand_ins.h"
#include "mount/supervisor/successor.h"
#include "mount/supervisor/windows.h"

namespace hcafs::mount {
namespace {

// Each costs us two descriptors. Further receives wait in the kernel, and see another sender.
constexpr std::size_t kMaxWaitingReceives = 256;

Result<std::int64_t> open_netlink_socket(const TrappedCall& call) {
  const auto type = static_cast<int>(call.argument(1));
  const Descriptor made = TRY(NetlinkSocket::make(type, static_cast<int>(call.argument(2))));
  return TRY(add_in_window(call, made, (type & SOCK_CLOEXEC) != 0));
}

}  // namespace

Supervisor::Supervisor(hw::Host& host, Session& session, Descriptor listener)
    : host_(host),
      session_(session),
      listener_(std::move(listener)),
      backlogs_(session.loop()),
      waiting_(session.loop(), host.world().gate.parking()) {
  host.world().has_stand_ins = true;
  session.after_generation_change([&host] { place_stand_ins(host); });
  session.loop().watch(listener_.get(), [this] { take_call(); });
}

Supervisor::~Supervisor() {
  session_.loop().unwatch(listener_.get());
  if (const Status left = leave_successor(listener_); !left) {
    spdlog::warn("processes that remain may get ENOSYS on descriptors from {} up: {}",
                 kWindows.front().first, left.error().reason);
  }
}

void Supervisor::take_call() {
  // Receiving would block once the last client has gone, or if this one has changed its mind.
  pollfd waiting{listener_.get(), POLLIN, 0};
  poll(&waiting, 1, 0);
  if ((waiting.revents & POLLHUP) != 0) session_.loop().unwatch(listener_.get());
  const auto call = std::make_shared<TrappedCall>();
  if ((waiting.revents & POLLIN) == 0 || !call->receive(listener_)) return;
  if (call->number() == SYS_ioctl) return serve_verbs(call);
  if (call->number() == SYS_socket) return call->answer(open_netlink_socket(*call));
  auto found = NetlinkSocket::find(call->thread(), static_cast<int>(call->argument(0)));
  if (!found || !call->check_waiting()) return call->continue_in_kernel();
  const auto socket = std::make_shared<const NetlinkSocket>(std::move(*found));
  if (call->number() == SYS_recvfrom || call->number() == SYS_recvmsg)
    return serve_receive(call, socket);
  serve_send(call, socket);
}

void Supervisor::serve(const CallPtr& call, std::function<Result<std::int64_t>()> attempt) {
  auto try_to_answer = [this, call = call.get(), attempt = std::move(attempt),
                        outcome = Result<std::int64_t>(Error{kParked, {}})]() mutable {
    if (outcome.code() == kParked) outcome = attempt();
    if (outcome.code() == kParked || !session_.wait_until_published(call->call)) return false;
    call->answer(outcome);
    return true;
  };
  if (!try_to_answer()) waiting_.park(call, std::move(try_to_answer), -1);
}

void Supervisor::serve_verbs(const CallPtr& call) {
  const auto device = device_behind(host_, call->thread(), static_cast<int>(call->argument(0)));
  // If we may not look at the client, ENOTTY from /dev/zero would have it write its commands there.
  if (!device && errno == EACCES) return call->answer(system_failure("the client's descriptors"));
  if (!device) return call->continue_in_kernel();
  serve(call, [call = call.get(), device = *device]() -> Result<std::int64_t> {
    TRY(fs::answer_verbs(device, *call, call->argument(2)));
    return 0;
  });
}

void Supervisor::serve_send(const CallPtr& call, const SocketPtr& socket) {
  if (!backlogs_.flush(*socket))
    return call->answer(failure(ENOBUFS, "earlier replies are unread"));
  const auto sent = read_sent(*call);
  if (!sent) return call->answer(sent.error());
  socket->autobind();
  const fs::NetlinkSender sender{socket->port_id(), user_of(call->thread()) == geteuid()};
  serve(call, [this, call = call.get(), socket, sender, sent = *sent]() -> Result<std::int64_t> {
    auto replies = TRY(fs::answer_netlink(call->call, host_, sender, sent));
    backlogs_.send(*socket, std::move(replies));
    return static_cast<std::int64_t>(sent.size());
  });
}

void Supervisor::serve_receive(const CallPtr& call, const SocketPtr& socket) {
  const auto try_to_answer = [this, call = call.get(), socket] {
    const Result<std::int64_t> outcome = receive_datagram(*call, *socket, backlogs_);
    if (outcome.code() != kParked) call->answer(outcome);
    return outcome.code() != kParked;
  };
  if (try_to_answer()) return;
  if (waiting_.count() >= kMaxWaitingReceives) return call->continue_in_kernel();
  waiting_.park(call, try_to_answer, socket->descriptor());
}

}  // namespace hcafs::mount
