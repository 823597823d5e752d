#include "mount/launch/launcher.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <utility>

#include "hw/base/process.h"
#include "mount/fuse/session.h"
#include "mount/graft/graft.h"
#include "mount/launch/prerequisites.h"
#include "mount/supervisor/filter.h"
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

  void send(const Descriptor& socket, const Descriptor& handed) {
    const cmsghdr header{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int number = handed.get();
    std::memcpy(control.data(), &header, sizeof(header));
    std::memcpy(control.data() + sizeof(header), &number, sizeof(number));
    if (!handed) message.msg_controllen = 0;
    sendmsg(socket.get(), &message, MSG_NOSIGNAL);
  }

  // Nothing if the other end has gone.
  std::optional<Descriptor> receive(const Descriptor& socket) {
    if (recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC) <= 0) return std::nullopt;
    int number = -1;
    if (message.msg_controllen > 0)
      std::memcpy(&number, control.data() + sizeof(cmsghdr), sizeof(number));
    return Descriptor(number);
  }
};

// Takes over every signal, and gives the command the state that the launcher was started in.
class SignalRelay {
 public:
  SignalRelay() {
    sigset_t all;
    sigfillset(&all);
    for (const int own_fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, own_fault);
    pthread_sigmask(SIG_BLOCK, &all, &mask_);
    // While it is ignored, a child leaves no status.
    on_child_ = signal(SIGCHLD, SIG_DFL);
    descriptor_ = Descriptor(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  void restore() const {
    static_cast<void>(signal(SIGCHLD, on_child_));
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

  // Gives the command's status once it has ended.
  [[nodiscard]] std::optional<int> relay(pid_t command) const {
    for (signalfd_siginfo info{}; read(descriptor(), &info, sizeof(info)) == sizeof(info);) {
      const auto number = static_cast<int>(info.ssi_signo);
      // What the terminal sends goes to the command as well, but for a hangup, which only the
      // leader of a session gets.
      const bool is_for_us_alone = info.ssi_code <= SI_USER
                                       ? static_cast<pid_t>(info.ssi_pid) != getpid() &&
                                             static_cast<pid_t>(info.ssi_pid) != command
                                       : number == SIGHUP && getsid(0) == getpid();
      if (is_for_us_alone && number != SIGCHLD) kill(command, number);
    }
    int status = 0;
    // As process 1 of a container, we inherit orphans too.
    for (pid_t child = 0;
         (child = waitpid(getpid() == 1 ? -1 : command, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (child != command) continue;
      if (!WIFSTOPPED(status)) return status;
      // A shell with job control waits for us. Whoever sends SIGSTOP continues the command alone.
      if (WSTOPSIG(status) != SIGSTOP) static_cast<void>(raise(SIGSTOP));
    }
    return std::nullopt;
  }

 private:
  sigset_t mask_{};
  sighandler_t on_child_ = SIG_DFL;
  Descriptor descriptor_;
};

// In the child, while the launcher serves the mount.
Status prepare_command(hw::Host& host, const RunRequest& request, const Descriptor& tree,
                       const Descriptor& launcher) {
  TRY(graft(tree));
  Result<Descriptor> listener =
      request.supervised ? trap_rdma_calls(host.world().spec.netlink) : Descriptor();
  if (!listener) {
    spdlog::info("verbs and RDMA netlink will not be answered: {}", listener.error().reason);
    listener = Descriptor();
  }
  if (*listener) place_stand_ins(host);
  if (const Status refused = *listener ? Status() : refuse_rdma_netlink(); !refused) {
    spdlog::warn("this machine's own RDMA devices may show through netlink: {}",
                 refused.error().reason);
  }
  DescriptorMessage().send(launcher, *listener);
  if (!DescriptorMessage().receive(launcher)) return failure(EPIPE, "the launcher has gone");
  return {};
}

[[noreturn]] void exec_command(const RunRequest& request) {
  std::vector<std::string> words = request.command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  setenv("HCAFS_MOUNT", kGraftedMount, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  execvp(arguments.front(), arguments.data());
  const Error error = system_failure(as_word(words.front()));
  fmt::print(stderr, "hcafs: {}\n", error.reason);
  _exit(error.code == ENOENT ? kNotFound : kCannotExecute);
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

// The command has its own. With ours open, the other end of a pipe would not see it close them.
void release_inherited_descriptors() {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int descriptor : open_descriptors()) {
    if (descriptor != STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
      dup2(nothing.get(), descriptor);
  }
}

}  // namespace

Result<int> run_grafted(fs::Simulation& simulation, const RunRequest& request) {
  TRY(check_fuse_device());
  TRY(enter_private_namespaces());
  const SignalRelay signals;
  Descriptor tree;
  const auto session = TRY(Session::mount_detached(simulation, tree));
  session->set_busy_poll(request.busy_poll);
  int ends[2] = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return system_failure("socketpair");
  const Descriptor to_command(ends[0]);
  Descriptor to_launcher(ends[1]);

  const pid_t launcher = getpid();
  const pid_t command = fork();
  if (command < 0) return system_failure("fork");
  if (command == 0) {
    close_fuse_descriptors();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launcher) _exit(kLaunchFailed);
    if (const Status prepared = prepare_command(simulation.host(), request, tree, to_launcher);
        !prepared) {
      fmt::print(stderr, "hcafs: {}\n", prepared.error().reason);
      _exit(kLaunchFailed);
    }
    signals.restore();
    exec_command(request);
  }
  to_launcher.close();
  release_inherited_descriptors();

  std::optional<Supervisor> supervisor;
  session->loop().watch(to_command.get(), [&] {
    session->loop().unwatch(to_command.get());
    std::optional<Descriptor> listener = DescriptorMessage().receive(to_command);
    if (listener && *listener)
      supervisor.emplace(simulation.host(), *session, std::move(*listener));
    simulation.host().world().supervised = supervisor.has_value();
    if (request.on_start) request.on_start();
    DescriptorMessage().send(to_command, {});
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
  if (simulation.vfs().gate().trace() != nullptr) TRY(simulation.vfs().gate().trace()->status());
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
