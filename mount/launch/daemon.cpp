#include "mount/launch/daemon.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "hw/os/process.h"
#include "hw/util/log.h"
#include "mount/fuse/session.h"
#include "mount/launch/host_networks.h"
#include "mount/launch/prerequisites.h"
#include "mount/supervisor/supervisors.h"

namespace hcafs::mount {
namespace {

// Blocked before the mount exists, so that none can end the process and leave it behind.
Descriptor catch_ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  static_cast<void>(signal(SIGXFSZ, SIG_IGN));
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

Result<std::unique_ptr<fs::Session>> mount_or_advise(fs::Simulation& simulation,
                                                     const MountRequest& request) {
  auto session = mount_fuse(simulation, request.directory, request.options);
  if (session.code() != EPERM) return session;
  const bool is_for_others = join(request.options, ",").find("allow_") != std::string::npos;
  Status lack = check_mounting();
  if (lack && is_for_others) lack = check_allow_other();
  // libfuse reports the errno of mount(2) only in its message.
  const std::string& reason = session.error().reason;
  if (lack && geteuid() == 0 &&
      (reason.ends_with("Permission denied") || reason.ends_with("Operation not permitted")))
    return failure(EPERM, "{}: {}", reason, how_to_get_mount_rights());
  return lack ? session.error() : lack.error().at("cannot mount on " + request.directory);
}

Status serve_here(fs::Simulation& simulation, const MountRequest& request,
                  const std::function<void()>& announce) {
  const Descriptor signals = catch_ending_signals();
  if (!signals) return system_failure("signalfd");
  {
    HostNetworks networks(simulation);
    // A cluster may serve only containers, which keep their networks, so its hosts wait until
    // someone enters them.
    if (!simulation.host().spec().machine.shares_network && simulation.hosts().cluster() == nullptr)
      TRY(networks.make(simulation.tree()));
    const auto session = TRY(mount_or_advise(simulation, request));
    networks.serve_in(session->loop());
    session->set_busy_poll(request.busy_poll);
    Supervisors supervisors(simulation, *session);
    session->loop().watch(signals.get(), [&] {
      session->loop().unwatch(signals.get());
      session->stop();
    });
    if (request.on_mounted) request.on_mounted();
    log_info("mounted on {}, process {}", request.directory, getpid());
    announce();
    TRY(session->serve());
  }
  log_info("unmounted {}", request.directory);
  return simulation.vfs().gate().trace_status();
}

// Lets go of all that the caller may wait for: its terminal, its pipes and its folder.
void detach_from_caller(const Descriptor& nothing, const std::vector<int>& inherited) {
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(nothing.get(), standard);
  for (const int descriptor : inherited) close(descriptor);
  [[maybe_unused]] const int moved = chdir("/");
}

// All that hcafs opens itself closes on exec, so the others came from the caller.
std::vector<int> inherited_descriptors() {
  std::vector<int> found = open_descriptors();
  std::erase_if(found, [](int descriptor) {
    return descriptor <= STDERR_FILENO || fcntl(descriptor, F_GETFD) != 0;
  });
  return found;
}

// The child reports through a pipe: one byte of errno, then the reason.
Status serve_in_child(fs::Simulation& simulation, const MountRequest& request) {
  const Descriptor nothing = TRY(Descriptor::open("/dev/null", O_RDWR));
  int ends[2] = {};
  if (pipe2(ends, O_CLOEXEC) != 0) return system_failure("pipe");
  Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);
  const pid_t child = fork();
  if (child < 0) return system_failure("fork");
  if (child == 0) {
    from_child.close();
    setsid();
    const Status outcome =
        serve_here(simulation, request, [&, inherited = inherited_descriptors()] {
          detach_from_caller(nothing, inherited);
          static_cast<void>(to_parent.write_all(std::string(1, '\0')));
          to_parent.close();
        });
    if (!outcome && to_parent)
      static_cast<void>(
          to_parent.write_all(static_cast<char>(outcome.code()) + outcome.error().reason));
    _exit(outcome ? 0 : 1);
  }
  to_parent.close();
  const std::string report = TRY(from_child.read_all());
  struct stat status {};
  if (report == std::string(1, '\0'))
    return stat(request.directory.c_str(), &status) == 0 ? Status()
                                                         : system_failure(request.directory);
  waitpid(child, nullptr, 0);
  if (report.empty()) return failure(EIO, "the daemon ended before it had mounted");
  return Error{static_cast<unsigned char>(report.front()), report.substr(1)};
}

}  // namespace

Status mount_and_serve(fs::Simulation& simulation, const MountRequest& request) {
  TRY(make_room_for_descriptors());
  MountRequest prepared = request;
  // Everyone can read a real sysfs. Only root may use allow_other without user_allow_other.
  const bool limits_users = join(request.options, ",").find("allow_root") != std::string::npos;
  if (geteuid() == 0 && !limits_users) prepared.options.emplace_back("allow_other");
  return request.foreground ? serve_here(simulation, prepared, [] {})
                            : serve_in_child(simulation, prepared);
}

}  // namespace hcafs::mount
