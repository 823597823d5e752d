#include "mount/launch/launcher.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <utility>

#include "fs/dev/umad_file.h"
#include "hw/os/process.h"
#include "hw/os/standard_error.h"
#include "hw/util/text.h"
#include "mount/fuse/session.h"
#include "mount/launch/descendants.h"
#include "mount/launch/host_networks.h"
#include "mount/launch/namespaces.h"
#include "mount/launch/own_network.h"
#include "mount/launch/prerequisites.h"
#include "mount/launch/signal_relay.h"
#include "mount/network/kernel_netlink.h"
#include "mount/nofuse/file_server.h"
#include "mount/supervisor/filter.h"
#include "mount/supervisor/listener.h"
#include "mount/supervisor/stand_ins.h"

namespace hcafs::mount {
namespace {

// Keeps the calling thread and another on one core, for as long as it lives. They take turns
// hundreds of times in a graft, and waking another core for each turn costs more than the work.
class OneCore {
 public:
  explicit OneCore(pid_t other) : other_(other) {
    cpu_set_t here{};
    const int core = sched_getcpu();
    is_pinned_ = core >= 0 && sched_getaffinity(0, sizeof(allowed_), &allowed_) == 0;
    if (!is_pinned_) return;
    CPU_SET(static_cast<unsigned>(core), &here);
    allow(here);
  }
  ~OneCore() {
    if (is_pinned_) allow(allowed_);
  }
  OneCore(const OneCore&) = delete;
  OneCore& operator=(const OneCore&) = delete;

 private:
  void allow(const cpu_set_t& cores) const {
    for (const pid_t thread : {0, other_}) sched_setaffinity(thread, sizeof(cores), &cores);
  }

  pid_t other_;
  // The cores that both threads could use before they were pinned.
  cpu_set_t allowed_{};
  bool is_pinned_ = false;
};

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
    return sendmsg(socket.get(), &message, MSG_NOSIGNAL) > 0;
  }

  // Returns nullopt if the sender has gone, or if this process has no free descriptor.
  std::optional<Descriptor> receive(const Descriptor& socket) {
    if (recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC) <= 0) return std::nullopt;
    if ((message.msg_flags & MSG_CTRUNC) != 0) return std::nullopt;
    int number = -1;
    if (message.msg_controllen > 0)
      std::memcpy(&number, control.data() + sizeof(cmsghdr), sizeof(number));
    return Descriptor(number);
  }
};

Result<Descriptor> trap_calls_for(fs::Simulation& simulation, const GraftOptions& options,
                                  const FileServer* files = nullptr) {
  // The supervisor finds a caller's descriptors in /proc.
  TRY(check_own_proc());
  if (files == nullptr) TRY(check_supervision());
  return trap_calls({simulation.host().spec().netlink || simulation.hosts().cluster() != nullptr,
                     options.shows_interfaces(), options.surfaces.log, options.has_own_network,
                     files != nullptr ? files->traps() : std::vector<ExtraTrap>()});
}

Status hand_over_listener(const Descriptor& to_server, const Descriptor& listener) {
  if (!DescriptorMessage().send(to_server, listener))
    return system_failure("cannot hand over the seccomp listener");
  if (!DescriptorMessage().receive(to_server))
    return failure(EPIPE, "the server could not start the supervisor");
  return {};
}

GraftOptions options_without_fuse(fs::Simulation& simulation, const RunRequest& request) {
  std::vector<std::string> clashes;
  for (const std::string& name : real_link_names(getpid())) {
    if (request.view == fs::NetworkView::kHost &&
        simulation.host().inventory().has_used_netdev_name(name))
      clashes.push_back(name);
  }
  return {.view = {request.view},
          .surfaces = request.surfaces,
          .supervised = true,
          .network = namespace_of(getpid(), "net"),
          .clashes = NameClashes(std::move(clashes))};
}

// Runs in the command's process. Once it has the filter, it can open nothing until the server has
// the listener.
Status prepare_without_fuse(fs::Simulation& simulation, const GraftOptions& options,
                            const FileServer& files, const Descriptor& to_server) {
  options.clashes.warn();
  if (!options.shows_interfaces() && can_change_links()) TRY(options.clashes.refuse_unguarded());
  return hand_over_listener(
      to_server, TRY(trap_calls_for(simulation, options, &files).at("cannot run without FUSE")));
}

// Runs in the command's process, while the server serves the mount.
Status prepare_command(fs::Simulation& simulation, const RunRequest& request,
                       const Descriptor& tree, const Descriptor& to_server, pid_t server) {
  hw::Host& host = simulation.host();
  const bool has_own_network = !host.spec().machine.shares_network;
  const bool is_in_cluster = simulation.hosts().cluster() != nullptr;
  const bool may_clash = request.view == fs::NetworkView::kHost && !has_own_network;
  const EarlierGraft earlier = TRY(earlier_graft());
  const GraftOptions options{.view = {request.view},
                             .surfaces = request.surfaces,
                             .supervised = request.supervised,
                             .other_sysfs = earlier.other_sysfs,
                             .network = namespace_of(getpid(), "net"),
                             .has_own_network = has_own_network,
                             .clashes = may_clash ? NameClashes(tree, getpid()) : NameClashes()};
  {
    // Once the server answers, its other threads have started, and so keep every core.
    struct statfs served {};
    fstatfs(tree.get(), &served);
    const OneCore together(server);
    TRY(graft(tree, options));
  }
  // These come before the filter, whose traps nobody answers until the server has the listener.
  const Status safe_unguarded = can_change_links() ? options.clashes.refuse_unguarded() : Status();
  if (has_own_network) TRY(let_command_administer_network(is_in_cluster));
  Result<Descriptor> listener =
      request.supervised ? trap_calls_for(simulation, options) : Descriptor();
  if (!listener) {
    go_unsupervised(listener.error());
    listener = Descriptor();
  } else if (*listener) {
    place_stand_ins(host);
  } else {
    go_unsupervised();
  }
  if (!*listener || !options.shows_interfaces()) TRY(Status(safe_unguarded));
  return hand_over_listener(to_server, *listener);
}

// All that hcafs opens itself closes on exec. Until then, the child would keep the connection
// alive, and so wait for good for a server that was killed.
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

// The process that serves the mount. See SignalRelay for its place among the three.
struct Server {
  fs::Simulation& simulation;
  const RunRequest& request;
  const SignalRelay& signals;
  const rlimit& open_files;
  const Descriptor& nothing;
  // These two are used only without FUSE.
  FileServer* files = nullptr;
  GraftOptions file_options{};

  Result<std::unique_ptr<fs::Session>> start_session(Descriptor& tree) {
    if (request.has_fuse) return mount_fuse_detached(simulation, tree);
    file_options = options_without_fuse(simulation, request);
    auto server = TRY(FileServer::create(simulation, file_options, fs::kUmadIoctls));
    files = server.get();
    return std::unique_ptr<fs::Session>(std::move(server));
  }

  [[noreturn]] void become_command(const Descriptor& tree, const Descriptor& to_server,
                                   pid_t server) const {
    close_fuse_descriptors();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != server) _exit(kLaunchFailed);
    if (const Status prepared =
            files != nullptr ? prepare_without_fuse(simulation, file_options, *files, to_server)
                             : prepare_command(simulation, request, tree, to_server, server);
        !prepared) {
      print_to_standard_error(fmt::format("hcafs: {}\n", printable(prepared.error().reason)));
      _exit(kLaunchFailed);
    }
    setrlimit(RLIMIT_NOFILE, &open_files);
    if (files != nullptr) FileServer::reserve_virtual_descriptors();
    signals.restore();
    exec_command(request.command);
  }

  // Returns the command's wait status once all its descendants have ended.
  Result<int> serve(Descriptor reports, HostNetworks& networks) {
    // Orphans stay descendants, so the server sees them end, and Yama lets it read their memory.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    LoopbackAliases aliases(simulation.host());
    Descriptor tree;
    const auto session = TRY(start_session(tree));
    EventLoop& loop = session->loop();
    session->set_busy_poll(request.busy_poll);
    networks.serve_in(loop);
    Descriptor to_command;
    Descriptor to_server;
    std::tie(to_command, to_server) = TRY(connected_pair());
    const pid_t server = getpid();
    const pid_t command = fork();
    if (command < 0) return system_failure("fork");
    if (command == 0) {
      to_command.close();
      become_command(tree, to_server, server);
    }
    to_server.close();
    release_inherited_descriptors(nothing);

    std::optional<Listener> supervisor;
    loop.watch(to_command.get(), [&] {
      loop.unwatch(to_command.get());
      // However this ends, the child must not be left waiting.
      const Descriptor socket = std::move(to_command);
      std::optional<Descriptor> listener = DescriptorMessage().receive(socket);
      if (!listener) return;
      if (*listener) {
        supervisor.emplace(simulation.hosts(), simulation.tree(), *session, aliases,
                           std::move(*listener),
                           Supervisor::Clients{request.view, namespace_of(server, "net"),
                                               request.surfaces.interfaces});
        if (files != nullptr)
          supervisor->intercept = [this](const auto& call) { return files->take_call(call); };
        session->after_generation_change([&] { place_stand_ins(simulation.host()); });
      }
      simulation.host().supervised = supervisor.has_value();
      if (request.on_start) request.on_start();
      DescriptorMessage().send(socket, {});
    });
    Descendants descendants(std::move(reports), signals.descriptor(), command);
    descendants.watch(loop, [&] {
      if (!descendants.are_gone() && descendants.has_launcher())
        descendants.release_launcher(loop, final_status(*descendants.status()), nothing);
    });
    // A command may exit without waiting for the replies to its last netlink requests.
    const auto is_done = [&] {
      return descendants.are_gone() && !(supervisor && supervisor->has_last_requests());
    };
    loop.add_timer({[&] { return is_done() ? std::optional(Duration::zero()) : std::nullopt; },
                    [&] { session->stop(); }});
    TRY(session->serve());
    if (files != nullptr) files->drop_calls();
    // If the command has aborted the connection, it runs on.
    descendants.reap(true);
    return final_status(*descendants.status());
  }

  // The command's wait status, unless the trace has lost lines or a refusal has gone unnoticed.
  [[nodiscard]] int final_status(int wait_status) const {
    Status outcome = files != nullptr && wait_status == 0 ? files->finish() : Status();
    if (outcome) outcome = simulation.vfs().gate().trace_status();
    if (outcome) return wait_status;
    request.print_error(outcome.error().reason);
    return W_EXITCODE(kLaunchFailed, 0);
  }
};

}  // namespace

Result<int> run_grafted(fs::Simulation& simulation, const RunRequest& request) {
  const rlimit open_files = TRY(make_room_for_descriptors());
  const Descriptor nothing = TRY(Descriptor::open("/dev/null", O_RDWR));
  if (request.has_fuse) TRY(enter_private_namespaces());
  TRY(give_children_uptime(request.least_uptime));
  HostNetworks networks(simulation, request.has_management_link);
  if (!simulation.host().spec().machine.shares_network) {
    TRY(networks.make(simulation.tree()));
    TRY(networks.enter(simulation.tree()));
  }
  SignalRelay signals = TRY(SignalRelay::start());
  auto [from_server, to_launcher] = TRY(connected_pair());
  const pid_t server = fork();
  if (server < 0) return system_failure("fork");
  if (server == 0) {
    from_server.close();
    return Server{simulation, request, signals, open_files, nothing}.serve(std::move(to_launcher),
                                                                           networks);
  }
  to_launcher.close();
  release_inherited_descriptors(nothing);
  return signals.relay(server, from_server);
}

void exit_like(int wait_status) {
  if (WIFEXITED(wait_status)) _exit(WEXITSTATUS(wait_status));
  const int number = WTERMSIG(wait_status);
  // The command has already dumped core, so the launcher must not dump a second one.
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
