#include "mount/supervisor/supervisor.h"

#include <linux/netlink.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "fs/log/syslog_call.h"
#include "fs/net/interface_ioctls.h"
#include "hw/os/kernel_abi.h"
#include "hw/os/process.h"
#include "mount/network/namespace_visit.h"
#include "mount/supervisor/socket_calls.h"
#include "mount/supervisor/stand_ins.h"
#include "mount/supervisor/successor.h"
#include "mount/supervisor/trapped_program.h"

namespace hcafs::mount {
namespace {

Result<SocketEnds> make_socket_ends(pid_t thread, int type, int protocol) {
  Result<SocketEnds> ends = SocketEnds::make(thread, type, protocol);
  // The client's own limit has not been reached, so the error must not say so.
  if (ends.code() == EMFILE) return failure(ENFILE, "the daemon has no descriptor left");
  if (ends.code() != EPERM && ends.code() != EACCES) return ends;
  // The daemon may not enter the client's network namespace. RDMA devices belong to none, so the
  // daemon's own serves for them.
  if (protocol == NETLINK_RDMA) return SocketEnds::make(gettid(), type, protocol);
  return Error::left_to_kernel();
}

}  // namespace

Supervisor::Supervisor(fs::HostTree& tree, fs::Session& session, LoopbackAliases& aliases,
                       Clients clients)
    : tree_(tree),
      host_(tree.host),
      log_(tree.kernel_log),
      aliases_(aliases),
      clients_(std::move(clients)),
      has_twins_(tree.own_network && tree.own_network->inode == clients_.network),
      session_(session),
      waiting_(session.loop(), host_.world().gate.parking()) {
  ++host_.supervisors;
  tree.data_path.serve_in(session.loop());
}

Supervisor::~Supervisor() { --host_.supervisors; }

void Supervisor::serve_call(const CallPtr& call) {
  if (call->number() == SYS_ioctl) return serve_ioctl(call);
  if (call->number() == SYS_socket) return serve_socket(call);
  if (call->number() == SYS_syslog) return serve_syslog(call);
  if (call->number() == SYS_inotify_add_watch || call->number() == SYS_timerfd_create ||
      call->number() == SYS_close)
    return serve(call, [this, call = call.get()] { return cm_openings_.answer(*call); });
  serve_on_socket(call);
}

bool Supervisor::is_beside_netdevs(const TrappedCall& call) const {
  return namespace_of(call.thread(), "net") == clients_.network;
}

void Supervisor::leave_links_to_kernel(TrappedCall& call) const {
  // A caller that the daemon may not inspect could well be beside the simulated interfaces.
  if (namespace_of(call.thread(), "net") == 0 && !has_twins_ &&
      could_change_reserved_link(call.thread(), host_.inventory().used_netdev_names()))
    return call.answer(Error{EPERM, {}});
  call.continue_in_kernel();
}

void Supervisor::serve(const CallPtr& call, std::function<Result<std::int64_t>()> attempt) {
  auto try_to_answer = [call = call.get(), attempt = std::move(attempt)] {
    const Result<std::int64_t> outcome = attempt();
    if (!outcome.is_parked()) call->answer(outcome);
    return !outcome.is_parked();
  };
  if (!try_to_answer()) waiting_.park(call, std::move(try_to_answer));
}

void Supervisor::serve_status(const CallPtr& call, std::function<Status()> attempt) {
  serve(call, [attempt = std::move(attempt)]() -> Result<std::int64_t> {
    TRY(attempt());
    return 0;
  });
}

void Supervisor::serve_change(const CallPtr& call, std::function<Status()> attempt) {
  serve_status(call,
               [this, call = call.get(), attempt = std::move(attempt),
                outcome = Status(Error::parked())]() mutable -> Status {
                 if (outcome.is_parked()) outcome = attempt();
                 if (!outcome.is_parked() && !outcome.is_left_to_kernel())
                   TRY(session_.wait_until_published(call->call));
                 return outcome;
               });
}

void Supervisor::serve_verbs(const CallPtr& call) {
  serve_change(call, [this, call = call.get()]() -> Status {
    auto& found = call->call.memory<std::optional<fs::VerbsFile>>();
    if (!found) found = TRY(file_behind(tree_, *call));
    TrappedProgram program(*call, tree_.data_path);
    TRY(fs::answer_verbs(session_.can_map_files() ? fs::VerbsFile{found->device, found->context,
                                                                  &tree_.data_path, &program}
                                                  : *found,
                         *call, call->argument(2)));
    return call->event_sink()
               ? contexts_.add(*found->device, call->event_sink(), call->other_user())
               : Status();
  });
}

void Supervisor::serve_socket(const CallPtr& call) {
  const auto type = static_cast<int>(call->argument(1));
  const auto protocol = static_cast<int>(call->argument(2));
  if (protocol == NETLINK_RDMA && !host_.spec().netlink)
    return call->answer(Error{EPROTONOSUPPORT, {}});
  const bool is_beside = is_beside_netdevs(*call);
  const std::optional<Rights> opener = Rights::of(call->thread());
  if (protocol == NETLINK_KOBJECT_UEVENT && (!is_beside || !opener))
    return call->continue_in_kernel();
  if (protocol != NETLINK_RDMA && (!is_beside || !opener)) return leave_links_to_kernel(*call);
  if (!opener) return call->answer(Error{EACCES, {}});
  const NetlinkSocket::Setting setting{
      .host = host_,
      .session = session_,
      .deputies = deputies_,
      .protocol = protocol,
      .has_twins = has_twins_,
      .in_container = clients_.view == fs::NetworkView::kContainer || !is_beside,
      .opener = *opener,
      .process = own_id_of(call->thread()),
      .process_for_daemon = process_of(call->thread())};
  const auto ends = std::make_shared<SocketEnds>();
  serve_status(call, [=, this, call = call.get()]() -> Status {
    TRY(call->run_once([=](const Caller& caller) {
      return assign(*ends, make_socket_ends(caller.thread(), type, protocol));
    }));
    TRY(sockets_.add(setting, *ends));
    call->answer_with([=](const Caller& caller) -> Result<std::int64_t> {
      const Descriptor end = std::move(ends->client);
      return TRY(caller.add_descriptor(end, (type & SOCK_CLOEXEC) != 0, std::nullopt));
    });
    return {};
  });
}

void Supervisor::serve_on_socket(const CallPtr& call) {
  TrappedCall& trapped = *call;
  if (const auto socket = sockets_.find(call->thread(), static_cast<int>(call->argument(0))))
    return serve_status(call, [this, &trapped, socket] {
      return answer_on_netlink_socket(trapped, *socket, sockets_, deputies_);
    });
  const int number = call->number();
  if (has_twins_ || !clients_.has_interfaces || clients_.view == fs::NetworkView::kContainer ||
      number == SYS_recvfrom || number == SYS_getsockopt)
    return call->continue_in_kernel();
  if (number == SYS_getsockname || number == SYS_getpeername)
    return serve_status(call, [this, &trapped] { return hide_loopback_alias(trapped, aliases_); });
  if (!is_beside_netdevs(trapped)) return call->continue_in_kernel();
  if (number != SYS_setsockopt)
    return serve_status(
        call, [this, &trapped] { return use_loopback_alias(trapped, aliases_, deputies_); });
  if (static_cast<int>(call->argument(1)) != SOL_SOCKET) return call->continue_in_kernel();
  serve_status(call, [this, &trapped] { return guard_bound_device(trapped, {host_}); });
}

void Supervisor::serve_ioctl(const CallPtr& call) {
  const auto request = static_cast<unsigned>(call->argument(1));
  if (request == RDMA_VERBS_IOCTL) return serve_verbs(call);
  if (!is_beside_netdevs(*call)) return leave_links_to_kernel(*call);
  serve_change(call, [this, call = call.get(), request] {
    const auto real_name = [&](std::uint32_t index) {
      const auto any = sockets_beside(call->thread(), {{AF_UNIX, SOCK_DGRAM}});
      return any ? link_name(any->front(), index) : std::string();
    };
    return fs::answer_interface_ioctl({host_, has_twins_, real_name}, *call, request,
                                      call->argument(2),
                                      [&] { return interfaces_beside(call->thread()); });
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
    return !outcome.is_parked()                 ? outcome
           : has_pending_signal(call->thread()) ? Error{EINTR, {}}
                                                : call->park_until_signal_check();
  });
}

}  // namespace hcafs::mount
