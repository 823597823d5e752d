#include "mount/supervisor/supervisor.h"

#include <linux/capability.h>
#include <linux/netlink.h>
#include <poll.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <string>
#include <utility>

#include "fs/abi/rdma_netlink.h"
#include "fs/log/syslog_call.h"
#include "fs/net/ethtool.h"
#include "fs/net/interface_ioctls.h"
#include "fs/net/route_netlink.h"
#include "hw/base/bytes.h"
#include "hw/base/kernel_abi.h"
#include "hw/base/log.h"
#include "hw/base/process.h"
#include "mount/supervisor/network.h"
#include "mount/supervisor/socket_calls.h"
#include "mount/supervisor/stand_ins.h"
#include "mount/supervisor/successor.h"
#include "mount/supervisor/windows.h"

namespace hcafs::mount {
namespace {

// Each costs us two descriptors. Further receives wait in the kernel, and may get a bare token.
constexpr std::size_t kMaxWaitingReceives = 256;

// If this fails, the kernel opens the socket itself, except for NETLINK_RDMA.
Result<std::int64_t> open_netlink_socket(const Caller& caller) {
  const auto type = static_cast<int>(caller.notification.data.args[1]);
  const auto protocol = static_cast<int>(caller.notification.data.args[2]);
  const Result<Descriptor> made = NetlinkSocket::make(caller.thread(), type, protocol);
  const Result<int> added =
      made ? add_in_window(caller, *made, (type & SOCK_CLOEXEC) != 0) : made.error();
  if (added) return *added;
  static std::atomic_flag has_warned;
  if (added.code() == EMFILE && !has_warned.test_and_set())
    log_warning(
        "a client's netlink socket is not simulated, for want of a high descriptor: raise its "
        "ulimit -Hn to 4096");
  return protocol == NETLINK_RDMA ? added.error() : Error{kContinueInKernel, {}};
}

}  // namespace

Supervisor::Supervisor(fs::Simulation& simulation, Session& session, Descriptor listener,
                       Clients clients)
    : host_(simulation.host()),
      links_(simulation.linked_stand_ins()),
      log_(simulation.kernel_log()),
      clients_(std::move(clients)),
      discard_([worker = clients_.worker](Descriptor file) {
        if (worker) worker->discard(std::move(file));
      }),
      session_(session),
      listener_(std::move(listener)),
      waiting_(session.loop(), host_.world().gate.parking()) {
  host_.world().has_stand_ins = true;
  // The caller sleeps while we answer, so one core serves both, and no other has to be woken.
  // Kernels before 6.6 refuse this, and are only slower.
  ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
  session.loop().watch(listener_.get(), [this] { take_call(); });
}

Supervisor::~Supervisor() {
  session_.loop().unwatch(listener_.get());
  if (const Status left = leave_successor(listener_); !left) {
    log_warning("processes that remain may get ENOSYS on descriptors from {} up: {}",
                kWindows.front().first, left.error().reason);
  }
}

void Supervisor::take_call() {
  // NOTIF_RECV would block once the last client has gone, or if a signal has withdrawn the call.
  pollfd waiting{listener_.get(), POLLIN, 0};
  poll(&waiting, 1, 0);
  if ((waiting.revents & POLLHUP) != 0) {
    session_.loop().unwatch(listener_.get());
    clients_.on_gone();
  }
  const auto call = std::make_shared<TrappedCall>();
  if ((waiting.revents & POLLIN) == 0 || !call->receive(listener_, clients_.worker)) return;
  if (clients_.worker && clients_.worker->is_swamped()) return call->answer(Error{EAGAIN, {}});
  if (call->number() == SYS_ioctl) return serve_ioctl(call);
  if (call->number() == SYS_socket) return serve_socket(call);
  if (call->number() == SYS_syslog) return serve_syslog(call);
  auto found = NetlinkSocket::find(call->thread(), static_cast<int>(call->argument(0)), discard_);
  if (!found || !call->check_waiting()) return call->continue_in_kernel();
  const auto socket = std::make_shared<const NetlinkSocket>(std::move(*found));
  if (is_receive(call->number())) return serve_receive(call, socket);
  if (call->number() == SYS_bind || call->number() == SYS_setsockopt)
    return serve_join(call, socket);
  serve_send(call, socket);
}

void Supervisor::serve(const CallPtr& call, std::function<Result<std::int64_t>()> attempt) {
  auto try_to_answer = [this, call = call.get(), attempt = std::move(attempt),
                        outcome = Result<std::int64_t>(Error{kParked, {}})]() mutable {
    if (outcome.code() == kParked) outcome = attempt();
    if (outcome.code() == kParked) return false;
    if (outcome.code() != kContinueInKernel && !session_.wait_until_published(call->call))
      return false;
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
    if (Descriptor sink = call->take_event_sink()) {
      const auto user = user_of(call->thread());
      TRY(contexts_.add(**device, std::move(sink), user == geteuid() ? std::nullopt : user));
    }
    return 0;
  });
}

void Supervisor::serve_socket(const CallPtr& call) const {
  // A process that has made a network namespace of its own sees none of our netdevs there.
  if (static_cast<int>(call->argument(2)) != NETLINK_RDMA &&
      network_of(call->thread()) != clients_.network)
    return call->continue_in_kernel();
  call->answer_with(open_netlink_socket);
}

void Supervisor::serve_ioctl(const CallPtr& call) {
  const auto request = static_cast<unsigned>(call->argument(1));
  if (request == RDMA_VERBS_IOCTL) return serve_verbs(call);
  if (network_of(call->thread()) != clients_.network) return call->continue_in_kernel();
  serve(call, [this, call = call.get(), request]() -> Result<std::int64_t> {
    TRY(fs::answer_interface_ioctl(host_, *call, request, call->argument(2),
                                   [&] { return interfaces_beside(call->thread()); }));
    return 0;
  });
}

void Supervisor::serve_syslog(const CallPtr& call) {
  serve(call, [this, call = call.get()] {
    // Clears retry_at, so that only a deadline from this attempt is read below.
    call->call.park();
    const auto outcome =
        fs::answer_syslog(log_, host_.world().gate, *call, static_cast<int>(call->argument(0)),
                          call->argument(1), static_cast<int>(call->argument(2)));
    // The kernel must not get the call, not even to find the signal: it would take from the
    // machine's log.
    return outcome.code() != kParked ? outcome
           : has_pending_signal(call->thread())
               ? Error{EINTR, {}}
               : park_until_signal_check(*call, call->call.retry_at());
  });
}

void Supervisor::serve_join(const CallPtr& call, const SocketPtr& socket) {
  serve(call, [this, call = call.get(), socket]() -> Result<std::int64_t> {
    sockaddr_nl address{};
    if (call->number() == SYS_bind) {
      address = from_bytes<sockaddr_nl>(TRY(call->read(call->argument(1), sizeof(address))));
    } else if (const auto group = from_bytes<std::uint32_t>(
                   TRY(call->read(call->argument(3), sizeof(std::uint32_t))));
               group - 1 < 32) {
      address.nl_groups = 1U << (group - 1);
    }
    if (address.nl_groups != 0) TRY(members_.add(*socket, address.nl_groups));
    if (address.nl_groups == 0 || socket->protocol() != NETLINK_RDMA)
      return Error{kContinueInKernel, {}};
    // NETLINK_USERSOCK would ask for CAP_NET_ADMIN, which NETLINK_RDMA does not.
    if (call->number() == SYS_bind) TRY(socket->bind_to(address.nl_pid));
    return 0;
  });
}

Result<std::vector<std::string>> Supervisor::replies_to(TrappedCall& call,
                                                        const NetlinkSocket& socket,
                                                        std::string_view sent) {
  const Error for_kernel{kContinueInKernel, {}};
  const int protocol = socket.protocol();
  socket.autobind();
  if (protocol == NETLINK_GENERIC) {
    auto refusal = fs::refuse_ethtool_family(sent, socket.port_id());
    if (refusal.empty()) return for_kernel;
    return refusal;
  }
  const fs::NetlinkSender sender{socket.port_id(),
                                 [&call] { return call.is_capable(CAP_NET_ADMIN); },
                                 clients_.view == fs::NetworkView::kContainer};
  if (protocol == NETLINK_RDMA) return fs::answer_netlink(call.call, host_, sender, sent);
  fs::RouteAnswer answer = TRY(fs::answer_route(call.call, host_, sender, sent));
  if (answer.dump) mailbag_.add_to_dump(socket, *answer.dump, std::move(answer.additions));
  if (answer.is_for_kernel) return for_kernel;
  return std::move(answer.replies);
}

void Supervisor::serve_send(const CallPtr& call, const SocketPtr& socket) {
  if (socket->protocol() == NETLINK_KOBJECT_UEVENT) return call->continue_in_kernel();
  serve(call, [this, call = call.get(), socket]() -> Result<std::int64_t> {
    const std::string sent = TRY(read_sent(*call));
    TRY(mailbag_.post(*socket, TRY(replies_to(*call, *socket, sent))));
    return report_sent(*call, sent.size());
  });
}

void Supervisor::serve_receive(const CallPtr& call, const SocketPtr& socket) {
  const auto try_to_answer = [this, call = call.get(), socket] {
    const Result<std::int64_t> outcome = receive_datagram(*call, *socket, mailbag_);
    if (outcome.code() != kParked) call->answer(outcome);
    return outcome.code() != kParked;
  };
  if (try_to_answer()) return;
  if (waiting_.count() >= kMaxWaitingReceives) return call->continue_in_kernel();
  waiting_.park(call, try_to_answer, socket->descriptor());
}

}  // namespace hcafs::mount
