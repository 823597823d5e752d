#include "mount/supervisor/supervisor.h"

#include <linux/capability.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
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

Result<std::int64_t> open_netlink_socket(const Caller& caller) {
  const auto type = static_cast<int>(caller.notification.data.args[1]);
  const Descriptor made = TRY(NetlinkSocket::make(
      caller.thread(), type, static_cast<int>(caller.notification.data.args[2])));
  const Result<int> added = add_in_window(caller, made, (type & SOCK_CLOEXEC) != 0,
                                          user_of(caller.thread()) == geteuid());
  static std::atomic_flag has_warned;
  if (added.code() == EMFILE && !has_warned.test_and_set())
    spdlog::warn(
        "a client's RDMA netlink socket failed for want of a high descriptor: raise its ulimit -Hn "
        "to 4096");
  return TRY(Result<int>(added));
}

}  // namespace

Supervisor::Supervisor(fs::Simulation& simulation, Session& session, Descriptor listener,
                       Clients clients)
    : host_(simulation.host()),
      links_(simulation.linked_stand_ins()),
      clients_(std::move(clients)),
      discard_([worker = clients_.worker](Descriptor file) {
        if (worker) worker->discard(std::move(file));
      }),
      session_(session),
      listener_(std::move(listener)),
      backlogs_(session.loop(), discard_),
      waiting_(session.loop(), host_.world().gate.parking()) {
  host_.world().has_stand_ins = true;
  session.loop().watch(listener_.get(), [this] { take_call(); });
}

Supervisor::~Supervisor() {
  session_.loop().unwatch(listener_.get());
  if (const Status left = leave_successor(listener_); !left) {
    spdlog::warn("processes that remain may get ENOSYS on descriptors from {} up: {}",
                 kWindows.front().first, left.error().reason);
  }
}

bool Supervisor::is_owner(pid_t thread) const {
  // Where the daemon lacks CAP_NET_ADMIN itself, being its user is all that can be asked.
  return user_of(thread) == geteuid() &&
         (!clients_.worker || has_capability(thread, CAP_NET_ADMIN) ||
          !has_capability(getpid(), CAP_NET_ADMIN));
}

void Supervisor::take_call() {
  // Receiving would block once the last client has gone, or if this one has changed its mind.
  pollfd waiting{listener_.get(), POLLIN, 0};
  poll(&waiting, 1, 0);
  if ((waiting.revents & POLLHUP) != 0) {
    session_.loop().unwatch(listener_.get());
    clients_.on_gone();
  }
  const auto call = std::make_shared<TrappedCall>();
  if ((waiting.revents & POLLIN) == 0 || !call->receive(listener_, clients_.worker)) return;
  if (clients_.worker && clients_.worker->is_swamped()) return call->answer(Error{EAGAIN, {}});
  if (call->number() == SYS_ioctl) return serve_verbs(call);
  if (call->number() == SYS_socket) return call->answer_with(open_netlink_socket);
  auto found = NetlinkSocket::find(call->thread(), static_cast<int>(call->argument(0)), discard_);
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
  serve(call, [this, call = call.get()]() -> Result<std::int64_t> {
    auto& device = call->call.memory<std::optional<hw::DevicePtr>>();
    if (!device) device = TRY(device_behind(host_, links_, *call));
    TRY(fs::answer_verbs(*device, *call, call->argument(2)));
    return 0;
  });
}

void Supervisor::serve_send(const CallPtr& call, const SocketPtr& socket) {
  if (!backlogs_.flush(*socket))
    return call->answer(failure(ENOBUFS, "earlier replies are unread"));
  socket->autobind();
  const fs::NetlinkSender sender{socket->port_id(), is_owner(call->thread()),
                                 clients_.view == fs::NetworkView::kContainer};
  serve(call, [this, call = call.get(), socket, sender]() -> Result<std::int64_t> {
    const std::string sent = TRY(read_sent(*call));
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
