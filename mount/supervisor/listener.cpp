#include "mount/supervisor/listener.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "hw/os/kernel_abi.h"
#include "hw/os/process.h"
#include "hw/util/log.h"
#include "mount/supervisor/filter.h"
#include "mount/supervisor/successor.h"

namespace hcafs::mount {

Listener::Listener(fs::Hosts& hosts, fs::HostTree& home, fs::Session& session,
                   LoopbackAliases& aliases, Descriptor descriptor,
                   const Supervisor::Clients& clients, std::function<void()> on_gone)
    : hosts_(hosts),
      home_(home),
      session_(session),
      aliases_(aliases),
      clients_(clients),
      on_gone_(std::move(on_gone)),
      descriptor_(std::move(descriptor)),
      at_home_(home, session, aliases, clients) {
  // The caller sleeps while we answer, so one core serves both, and no other has to be woken.
  // Kernels before 6.6 refuse this, and are only slower.
  ioctl(descriptor_.get(), SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
  session.loop().watch(descriptor_.get(), [this] { take_call(); });
}

Listener::~Listener() {
  session_.loop().unwatch(descriptor_.get());
  const Status left = leave_successor(
      descriptor_,
      at_home_.has_twins() ? ReservedNames() : home_.host.inventory().used_netdev_names());
  if (!left)
    log_warning("processes that remain will get ENOSYS from bind, connect and getsockname: {}",
                left.error().reason);
}

bool Listener::has_last_requests() const {
  return at_home_.has_last_requests() ||
         std::any_of(elsewhere_.begin(), elsewhere_.end(),
                     [](const auto& each) { return each.second.has_last_requests(); });
}

void Listener::take_call() {
  // NOTIF_RECV would block once the last client has gone, or if a signal has withdrawn the call.
  pollfd waiting{descriptor_.get(), POLLIN, 0};
  poll(&waiting, 1, 0);
  if ((waiting.revents & POLLHUP) != 0) {
    session_.loop().unwatch(descriptor_.get());
    on_gone_();
  }
  const auto call = std::make_shared<TrappedCall>();
  if ((waiting.revents & POLLIN) == 0 || !call->receive(descriptor_, clients_.worker)) return;
  if (intercept && intercept(call)) return;
  const auto request = static_cast<unsigned>(call->argument(1));
  if (call->number() == SYS_ioctl && (request == kGetNetworkIoctl || request == kGetNamesIoctl))
    return give_namespace(*call);
  supervisor_of(call->thread()).serve_call(call);
}

// A program that makes one namespace of its own is still known by the other.
Supervisor& Listener::supervisor_of(pid_t thread) {
  const auto& hosts = hosts_.services.hosts_by_namespace;
  if (hosts.empty()) return at_home_;
  auto found = hosts.find(namespace_of(thread, "uts"));
  if (found == hosts.end()) found = hosts.find(namespace_of(thread, "net"));
  if (found == hosts.end() || found->second == home_.host.spec().index) return at_home_;
  if (const auto known = elsewhere_.find(found->second); known != elsewhere_.end())
    return known->second;
  fs::HostTree& tree = *hosts_.enter(found->second).take();
  Supervisor::Clients clients = clients_;
  clients.network = tree.own_network.value().inode;
  return elsewhere_.try_emplace(found->second, tree, session_, aliases_, clients).first->second;
}

void Listener::give_namespace(TrappedCall& call) const {
  // A container must stay in the network that its engine chose, even if that is the machine's.
  // A command of `hcafs exec` starts in its host's network, and in the daemon's PID namespace.
  const bool is_on_machine = home_.host.spec().machine.shares_network &&
                             clients_.network == namespace_of(gettid(), "net") &&
                             namespace_of(call.thread(), "pid") == namespace_of(gettid(), "pid");
  const bool is_container = clients_.worker && !at_home_.has_twins() && !is_on_machine;
  const std::optional<Rights> rights = Rights::of(call.thread());
  if (is_container || !rights || rights->other_user() ||
      (rights->capabilities >> CAP_SYS_ADMIN & 1) == 0)
    return call.answer(Error{EPERM, {}});
  for (const fs::HostTree* tree : hosts_.trees()) {
    if (tree->host.spec().index != call.argument(2) || !tree->own_network) continue;
    const int number = static_cast<unsigned>(call.argument(1)) == kGetNamesIoctl
                           ? tree->own_network->names_descriptor
                           : tree->own_network->network_descriptor;
    const auto copy = std::make_shared<Descriptor>(fcntl(number, F_DUPFD_CLOEXEC, 0));
    return call.answer_with([copy](const Caller& caller) -> Result<std::int64_t> {
      return TRY(caller.add_descriptor(*copy, true, std::nullopt));
    });
  }
  call.answer(Error{ENOENT, {}});
}

}  // namespace hcafs::mount
