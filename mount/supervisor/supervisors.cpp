#include "mount/supervisor/supervisors.h"

#include "hw/os/process.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {
namespace {

std::string name_of_descriptor(const std::string& process, int descriptor) {
  return real_link_at(fmt::format("/proc/{}/fd/{}", process, descriptor));
}

// FUSE gives the pid 0 for a caller outside our PID namespace.
Status check_reach(const Call& call) {
  if (call.pid() == 0 || !check_own_proc())
    return failure(ESRCH, "the caller is not in the daemon's PID namespace");
  // This takes the same ptrace access as the supervisor's own work.
  if (namespace_of(call.pid(), "net") == 0)
    return failure(EPERM, "the daemon may not inspect the caller");
  return check_supervision();
}

}  // namespace

Supervisors::Supervisors(fs::Simulation& simulation, fs::Session& session)
    : simulation_(simulation), session_(session) {
  simulation.hosts().services.listener_taker = {
      check_reach,
      [this](const Call& call, std::size_t host, int descriptor, fs::NetworkView view,
             bool has_interfaces) { return take(call, host, descriptor, view, has_interfaces); }};
  session.loop().add_timer(
      {[this] { return has_done_entries_ ? std::optional(Duration::zero()) : std::nullopt; },
       [this] {
         entries_.remove_if([](const Entry& entry) { return entry.is_done; });
         has_done_entries_ = false;
       }});
}

Supervisors::~Supervisors() { simulation_.hosts().services.listener_taker = {}; }

Status Supervisors::take(const Call& call, std::size_t host, int descriptor, fs::NetworkView view,
                         bool has_interfaces) {
  constexpr std::string_view kListener = "anon_inode:seccomp notify";
  if (name_of_descriptor(std::to_string(call.pid()), descriptor) != kListener)
    return failure(EBADF, "not a seccomp listener");
  auto share = std::make_unique<fs::Quota::Share>();
  share->open(listeners_, call.other_user);
  if (!share->set(1)) return failure(EUSERS, "this user has too many supervised commands");
  const auto worker = TRY(ClientWorker::start(std::move(share)));
  const Descriptor process = open_process(process_of(call.pid()));
  Descriptor listener = copy_descriptor(process, descriptor);
  if (!listener) return system_failure("cannot copy the listener");
  // The caller may have swapped it since the first look.
  if (name_of_descriptor("thread-self", listener.get()) != kListener) {
    worker->discard(std::move(listener));
    return failure(EBADF, "not a seccomp listener");
  }
  TRY(worker->keep_listener(listener));
  fs::HostTree& home = *TRY(simulation_.hosts().enter(host));
  Entry& entry = entries_.emplace_back();
  const auto on_gone = [this, &entry] { entry.is_done = has_done_entries_ = true; };
  entry.listener = std::make_unique<Listener>(
      simulation_.hosts(), home, session_, aliases_.try_emplace(host, home.host).first->second,
      std::move(listener),
      Supervisor::Clients{view, namespace_of(call.pid(), "net"), has_interfaces, worker}, on_gone);
  return {};
}

}  // namespace hcafs::mount
