#include "mount/launch/launcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <utility>

#include "hw/base/process.h"
#include "hw/base/standard_error.h"
#include "hw/base/text.h"
#include "mount/fuse/session.h"
#include "mount/graft/graft.h"
#include "mount/launch/command.h"
#include "mount/launch/namespaces.h"
#include "mount/launch/one_core.h"
#include "mount/launch/prerequisites.h"
#include "mount/launch/signal_relay.h"
#include "mount/supervisor/filter.h"
#include "mount/supervisor/network.h"
#include "mount/supervisor/stand_ins.h"
#include "mount/supervisor/supervisor.h"

namespace hcafs::mount {
namespace {

// One message, with a descriptor if there is one.
struct DescriptorMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};

  bool send(const Descriptor& socket, const Descriptor& handed) {
    const cmsghdr header{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int number = handed.get();
    std::memcpy(control.data(), &header, sizeof(header));
    std::memcpy(control.data() + sizeof(header), &number, sizeof(number));
    if (!handed) message.msg_controllen = 0;
    // Our own filter traps sendmsg if the socket's number lies in a window.
    mmsghdr one{.msg_hdr = message};
    return sendmmsg(socket.get(), &one, 1, MSG_NOSIGNAL | kUntrappedSend) > 0;
  }

  // Nothing if the other end has gone, or its descriptor found no room.
  std::optional<Descriptor> receive(const Descriptor& socket) {
    if (recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC) <= 0) return std::nullopt;
    if ((message.msg_flags & MSG_CTRUNC) != 0) return std::nullopt;
    int number = -1;
    if (message.msg_controllen > 0)
      std::memcpy(&number, control.data() + sizeof(cmsghdr), sizeof(number));
    return Descriptor(number);
  }
};

Result<Descriptor> trap_calls_for(hw::Host& host, const GraftOptions& options) {
  // The supervisor finds a caller's descriptors in /proc.
  TRY(check_own_proc());
  TRY(check_supervision());
  return trap_calls({host.world().spec.netlink, options.shows_interfaces(), options.surfaces.log});
}

// In the child, while the launcher serves the mount.
Status prepare_command(hw::Host& host, const RunRequest& request, const Descriptor& tree,
                       const Descriptor& launcher, pid_t server) {
  const GraftOptions options{.view = {request.view},
                             .surfaces = request.surfaces,
                             .supervised = request.supervised,
                             .other_sysfs = TRY(earlier_graft()).other_sysfs};
  {
    // Once the launcher answers, its other threads have started, and so keep every core.
    struct statfs served {};
    fstatfs(tree.get(), &served);
    const OneCore together(server);
    TRY(graft(tree, options));
  }
  Result<Descriptor> listener = request.supervised ? trap_calls_for(host, options) : Descriptor();
  if (!listener) {
    go_unsupervised(listener.error());
    listener = Descriptor();
  } else if (*listener) {
    place_stand_ins(host);
  } else {
    go_unsupervised();
  }
  if (!DescriptorMessage().send(launcher, *listener))
    return system_failure("cannot hand over the seccomp listener");
  if (!DescriptorMessage().receive(launcher))
    return failure(EPIPE, "the launcher could not start the supervisor");
  return {};
}

// All that hcafs opens itself closes on exec. Until then, the child would keep the connection
// alive, and so wait for good for a launcher that was killed.
void close_fuse_descriptors() {
  struct stat device {};
  if (stat("/dev/fuse", &device) != 0) return;
  for (const int descriptor : open_descriptors()) {
    struct stat status {};
    const bool is_ours = fcntl(descriptor, F_GETFD) == FD_CLOEXEC;
    if (is_ours && fcntl(descriptor, F_GETFL) != O_PATH && fstat(descriptor, &status) == 0 &&
        S_ISCHR(status.st_mode) && status.st_rdev == device.st_rdev)
      close(descriptor);
  }
}

// The command has its own copies. Ours would keep a pipe's other end from seeing it close them.
void release_inherited_descriptors(const Descriptor& nothing) {
  for (const int descriptor : open_descriptors()) {
    if (descriptor != STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
      dup2(nothing.get(), descriptor);
  }
}

}  // namespace

Result<int> run_grafted(fs::Simulation& simulation, const RunRequest& request) {
  const rlimit open_files = TRY(make_room_for_descriptors());
  TRY(check_fuse_device());
  const Descriptor nothing = TRY(Descriptor::open("/dev/null", O_RDWR));
  TRY(enter_private_namespaces());
  SignalRelay signals = TRY(SignalRelay::start());
  Descriptor tree;
  const auto session = TRY(Session::mount_detached(simulation, tree));
  session->set_busy_poll(request.busy_poll);
  int ends[2] = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return system_failure("socketpair");
  Descriptor to_command(ends[0]);
  Descriptor to_launcher(ends[1]);

  const pid_t launcher = getpid();
  const pid_t command = fork();
  if (command < 0) return system_failure("fork");
  if (command == 0) {
    close_fuse_descriptors();
    to_command.close();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launcher) _exit(kLaunchFailed);
    if (const Status prepared =
            prepare_command(simulation.host(), request, tree, to_launcher, launcher);
        !prepared) {
      print_to_standard_error(fmt::format("hcafs: {}\n", printable(prepared.error().reason)));
      _exit(kLaunchFailed);
    }
    setrlimit(RLIMIT_NOFILE, &open_files);
    signals.restore();
    exec_command(request.command);
  }
  to_launcher.close();
  release_inherited_descriptors(nothing);

  std::optional<Supervisor> supervisor;
  session->loop().watch(to_command.get(), [&] {
    session->loop().unwatch(to_command.get());
    // However this ends, the child must not be left waiting.
    const Descriptor socket = std::move(to_command);
    std::optional<Descriptor> listener = DescriptorMessage().receive(socket);
    if (!listener) return;
    if (*listener) {
      supervisor.emplace(simulation, *session, std::move(*listener),
                         Supervisor::Clients{request.view, network_of(getpid())});
      session->after_generation_change([&] { place_stand_ins(simulation.host()); });
    }
    simulation.host().world().supervised = supervisor.has_value();
    if (request.on_start) request.on_start();
    DescriptorMessage().send(socket, {});
  });
  std::optional<int> status;
  session->loop().watch(signals.descriptor(), [&] {
    status = signals.relay(command);
    if (!status) return;
    session->loop().unwatch(signals.descriptor());
    session->stop();
  });
  TRY(session->serve());
  // The command has aborted the connection, and runs on.
  for (pollfd pending{signals.descriptor(), POLLIN, 0}; !status; status = signals.relay(command))
    poll(&pending, 1, -1);
  TRY(simulation.vfs().gate().trace_status());
  return *status;
}

void exit_like(int wait_status) {
  if (WIFEXITED(wait_status)) _exit(WEXITSTATUS(wait_status));
  const int number = WTERMSIG(wait_status);
  // The command has left its own core.
  prctl(PR_SET_DUMPABLE, 0);
  sigset_t fatal;
  sigemptyset(&fatal);
  sigaddset(&fatal, number);
  static_cast<void>(signal(number, SIG_DFL));
  pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  static_cast<void>(raise(number));
  _exit(128 + number);
}

}  // namespace hcafs::mount
