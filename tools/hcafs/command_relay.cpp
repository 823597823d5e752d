#include "tools/hcafs/command_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "hw/os/process.h"
#include "hw/os/standard_error.h"
#include "mount/launch/command.h"

namespace hcafs::tools {
namespace {

// The kernel passes at most 253 descriptors in one message.
constexpr std::size_t kMostInherited = 250;

// The first message of a client. Its descriptors are a file of strings, the working directory and
// the inherited descriptors. The file holds the words and then the environment, each with a NUL.
// After this, the client sends signal numbers, and the relay sends one wait status.
struct Request {
  std::size_t word_count = 0;
  mode_t mask = 0;
  // The numbers that the inherited descriptors have in the client.
  std::array<int, kMostInherited> numbers{};
};
constexpr std::size_t kStrings = 0;
constexpr std::size_t kDirectory = 1;
constexpr std::size_t kFirstInherited = 2;

struct Message {
  Request request;
  iovec data{&request, sizeof(request)};
  alignas(cmsghdr)
      std::array<char, CMSG_SPACE(sizeof(int) * (kFirstInherited + kMostInherited))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};

  Status send(const Descriptor& socket, const std::vector<int>& descriptors) {
    const std::size_t bytes = descriptors.size() * sizeof(int);
    const cmsghdr rights{CMSG_LEN(bytes), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(control.data(), &rights, sizeof(rights));
    std::memcpy(control.data() + sizeof(rights), descriptors.data(), bytes);
    header.msg_controllen = CMSG_SPACE(bytes);
    if (sendmsg(socket.get(), &header, MSG_NOSIGNAL) < 0) return system_failure("the relay");
    return {};
  }

  Result<std::vector<int>> receive(const Descriptor& socket) {
    const ssize_t size = recvmsg(socket.get(), &header, MSG_CMSG_CLOEXEC);
    if (size != sizeof(request) || (header.msg_flags & (MSG_CTRUNC | MSG_TRUNC)) != 0 ||
        header.msg_controllen < CMSG_LEN(kFirstInherited * sizeof(int)))
      return failure(EPROTO, "the relay got an incomplete request");
    cmsghdr rights{};
    std::memcpy(&rights, control.data(), sizeof(rights));
    std::vector<int> descriptors((rights.cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(descriptors.data(), control.data() + sizeof(rights),
                descriptors.size() * sizeof(int));
    return descriptors;
  }
};

// Makes a socket and calls `attach`, which is bind or connect. The address goes through /proc,
// because the path of a test's folder is often too long for a socket address.
Result<Descriptor> socket_in(const std::string& folder,
                             int (*attach)(int, const sockaddr*, socklen_t)) {
  const Descriptor place = TRY(Descriptor::open(folder, O_PATH | O_DIRECTORY));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  fmt::format("/proc/self/fd/{}/socket", place.get())
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): the socket API requires it.
  if (!made || attach(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) < 0)
    return system_failure(folder + "/socket");
  return made;
}

bool is_same_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

void send_number(const Descriptor& socket, int number) {
  send(socket.get(), &number, sizeof(number), MSG_NOSIGNAL);
}

// Returns nullopt if the other side has gone.
std::optional<int> receive_number(const Descriptor& socket) {
  int number = 0;
  if (TEMP_FAILURE_RETRY(recv(socket.get(), &number, sizeof(number), 0)) != sizeof(number))
    return std::nullopt;
  return number;
}

// Blocks the signals, and returns a descriptor that reports them.
Result<Descriptor> catch_signals(const sigset_t& signals) {
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Descriptor caught(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!caught) return system_failure("signalfd");
  return caught;
}

int next_signal(const Descriptor& caught) {
  signalfd_siginfo signal{};
  return read(caught.get(), &signal, sizeof(signal)) > 0 ? static_cast<int>(signal.ssi_signo) : 0;
}

// Waits until one of the descriptors is readable or has ended, and returns the first such one.
Result<int> first_ready(std::initializer_list<int> descriptors) {
  std::vector<pollfd> watched;
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  if (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)) < 0)
    return system_failure("poll");
  return std::ranges::find_if(watched, [](const pollfd& each) { return each.revents != 0; })->fd;
}

Status install_descriptors(const Request& request, std::vector<int> inherited) {
  // Move all of them out of the way first, because one may have the number that another needs.
  const int above = std::max(std::ranges::max(request.numbers), STDERR_FILENO) + 1;
  for (int& descriptor : inherited) {
    descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, above);
    if (descriptor < 0) return system_failure("cannot pass a descriptor on");
  }
  for (const int own : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    fcntl(own, F_SETFD, FD_CLOEXEC);
  for (std::size_t at = 0; at < inherited.size(); ++at) {
    if (dup2(inherited[at], request.numbers.at(at)) < 0) return system_failure("dup2");
  }
  return {};
}

// Returns only if the command cannot be prepared.
Status become_command(const Request& request, const std::vector<int>& descriptors) {
  const std::string text = TRY(Descriptor(descriptors[kStrings]).read_all());
  if (fchdir(descriptors[kDirectory]) != 0) return system_failure("the working directory");
  TRY(install_descriptors(request, {descriptors.begin() + kFirstInherited, descriptors.end()}));
  std::vector<std::string> words;
  std::vector<std::string> variables;
  for (std::size_t at = 0; at < text.size();) {
    auto& list = words.size() < request.word_count ? words : variables;
    at += list.emplace_back(text.c_str() + at).size() + 1;
  }
  if (words.empty()) return invalid("a command is missing");
  std::vector<char*> environment = argv_of(variables);
  environ = environment.data();
  umask(request.mask);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  mount::exec_command(words);
}

void print_failure(const Status& status) {
  if (!status) print_to_standard_error(fmt::format("hcafs: {}\n", status.error().reason));
}

// Runs in a process of its own for each client, and is the parent of that client's command.
Status serve_client(const Descriptor& client) {
  if (TRY(first_ready({STDIN_FILENO, client.get()})) == STDIN_FILENO) return {};
  Message message;
  const std::vector<int> descriptors = TRY(message.receive(client));
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  const Descriptor changes = TRY(catch_signals(signals));
  const pid_t parent = getpid();
  const pid_t command = fork();
  if (command < 0) return system_failure("fork");
  if (command == 0) {
    // The new session makes the command and its children one group, which can be killed together.
    if (setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
      print_failure(become_command(message.request, descriptors));
    _exit(mount::kLaunchFailed);
  }
  for (const int descriptor : descriptors) close(descriptor);
  int status = 0;
  while (waitpid(command, &status, WNOHANG) == 0) {
    const int ready = TRY(first_ready({changes.get(), client.get(), STDIN_FILENO}));
    if (ready == changes.get()) {
      next_signal(changes);
    } else if (const auto number = ready == client.get() ? receive_number(client) : std::nullopt) {
      kill(command, *number);
    } else {
      // The command may not have made its group yet.
      for (const pid_t target : {command, -command}) kill(target, SIGKILL);
      waitpid(command, &status, 0);
      break;
    }
  }
  send_number(client, status);
  return {};
}

Status send_request(const Descriptor& relay, const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text.append(word).push_back('\0');
  for (char** variable = environ; *variable != nullptr; ++variable)
    text.append(*variable).push_back('\0');
  const Descriptor strings(memfd_create("hcafs-command", MFD_CLOEXEC));
  if (!strings) return system_failure("memfd_create");
  TRY(strings.write_all(text));
  lseek(strings.get(), 0, SEEK_SET);
  const Descriptor directory = TRY(Descriptor::open(".", O_PATH));
  Message message;
  message.request.word_count = words.size();
  message.request.mask = umask(0);
  std::vector<int> descriptors = {strings.get(), directory.get()};
  for (const int descriptor : open_descriptors()) {
    if (fcntl(descriptor, F_GETFD) != 0) continue;
    const std::size_t count = descriptors.size() - kFirstInherited;
    if (count == kMostInherited)
      return failure(EMFILE, "without FUSE, a command can inherit only {} descriptors", count);
    message.request.numbers.at(count) = descriptor;
    descriptors.push_back(descriptor);
  }
  TRY(message.send(relay, descriptors));
  // These copies would keep the other end of a pipe from seeing that the command has closed it.
  for (std::size_t at = kFirstInherited; at < descriptors.size(); ++at) {
    if (descriptors[at] != STDERR_FILENO) close(descriptors[at]);
  }
  return {};
}

}  // namespace

Status serve_relay(const std::string& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) != 0) return system_failure(folder);
  Descriptor listener = TRY(socket_in(folder, bind));
  if (listen(listener.get(), SOMAXCONN) != 0) return system_failure("listen");
  static_cast<void>(signal(SIGCHLD, SIG_IGN));
  TRY(Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)).write_all("ready\n"));
  while (TRY(first_ready({STDIN_FILENO, listener.get()})) != STDIN_FILENO) {
    const Descriptor client(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client && errno != EINTR && errno != ECONNABORTED) return system_failure("accept");
    if (!client || !is_same_user(client)) continue;
    const pid_t child = fork();
    if (child < 0) print_failure(system_failure("fork"));
    if (child != 0) continue;
    listener.close();
    print_failure(serve_client(client));
    _exit(0);
  }
  // SIGCHLD is ignored, so this returns when all children have ended.
  TEMP_FAILURE_RETRY(wait(nullptr));
  return {};
}

Result<int> run_through_relay(const std::string& folder, const std::vector<std::string>& words) {
  const Descriptor relay = TRY(socket_in(folder, connect).at("the test's host has ended"));
  if (!is_same_user(relay)) return failure(EPERM, "the test's host belongs to another user");
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, own);
  const Descriptor caught = TRY(catch_signals(signals));
  TRY(send_request(relay, words));
  while (TRY(first_ready({relay.get(), caught.get()})) == caught.get())
    send_number(relay, next_signal(caught));
  if (const std::optional<int> status = receive_number(relay)) return *status;
  return failure(EPIPE, "the test's host ended before the command did");
}

}  // namespace hcafs::tools
