#include "tools/audit/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>

#include "hw/os/process.h"
#include "hw/util/text.h"

namespace hcafs::audit {
namespace {

std::atomic<int> caught_signal = 0;  // NOLINT(*-non-const-global-variables)

extern "C" void note_signal(int number) { caught_signal = number; }

// The fields of /proc/PID/stat that follow the name.
enum StatField : std::uint8_t { kParent = 1, kSession = 3 };

std::vector<pid_t> processes_with(StatField field, pid_t value) {
  std::vector<pid_t> found;
  for (const std::string& name : names_in("/proc")) {
    const auto pid = parse_index(name);
    const TextResult line = pid ? read_file("/proc/" + name + "/stat") : Error();
    // The name may hold anything, even spaces and brackets.
    const auto fields = split(line ? line->substr(line->rfind(')') + 1) : "", ' ');
    if (pid && fields.size() > field && fields[field] == std::to_string(value))
      found.push_back(static_cast<pid_t>(*pid));
  }
  return found;
}

}  // namespace

void adopt_descendants() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    static_cast<void>(std::signal(number, note_signal));
}

int interruption() { return caught_signal; }

void end_all_descendants() {
  // Each that dies hands its own children to us.
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    const std::vector<pid_t> children = processes_with(kParent, getpid());
    if (children.empty()) return;
    for (const pid_t child : children) kill(child, SIGKILL);
    poll(nullptr, 0, 1);
    for (const pid_t child : children) waitpid(child, nullptr, WNOHANG);
  }
}

Child::~Child() {
  if (pid_ != 0) kill(-pid_, SIGKILL);
}

Status Child::start(std::vector<std::string> command, bool keeps_output) {
  std::array<Descriptor, 2> sinks;
  for (const auto& [source, sink] :
       {std::pair(&out_, &sinks.front()), std::pair(&err_, &sinks.back())}) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("pipe");
    *source = Descriptor(ends[0]);
    *sink = Descriptor(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, (keeps_output ? sinks.front() : sinks.back()).get(),
                                   STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, sinks.back().get(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  // With no terminal, it cannot be stopped for touching one.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  const int code = posix_spawnp(&pid_, command.front().c_str(), &files, &attributes,
                                argv_of(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (code == 0) {
    process_ = open_process(pid_);
    return {};
  }
  pid_ = 0;
  return system_failure(as_word(command.front()), code);
}

Holdings Child::holdings() const {
  Holdings all;
  for (const pid_t process : processes_with(kSession, pid_)) {
    all.descriptors += names_in(fmt::format("/proc/{}/fd", process)).size();
    all.threads += names_in(fmt::format("/proc/{}/task", process)).size();
    ++all.processes;
  }
  return all;
}

bool Child::take_output() {
  constexpr std::size_t kKeptErrorBytes = 4096;
  std::array<char, 65536> buffer;
  bool took = false;
  for (const auto& [source, text] : {std::pair(&out_, &output), std::pair(&err_, &errors)}) {
    const ssize_t count = *source ? read(source->get(), buffer.data(), buffer.size()) : -1;
    if (count == 0) source->close();
    if (count > 0) text->append(buffer.data(), static_cast<std::size_t>(count));
    took = took || count > 0;
  }
  if (errors.size() > kKeptErrorBytes) errors.erase(0, errors.size() - kKeptErrorBytes);
  return took;
}

void Child::wait(Duration longest, Child* other) {
  const RealTime deadline = RealTime::clock::now() + longest;
  do {
    if (int how = 0; !status && waitpid(pid_, &how, WNOHANG) == pid_) status = how;
    if (other != nullptr) other->take_output();
    if (take_output()) continue;
    if (status) return;
    std::array<pollfd, 3> waits = {
        {{out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}, {process_.get(), POLLIN, 0}}};
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - RealTime::clock::now());
    poll(waits.data(), waits.size(),
         static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 10)));
  } while (RealTime::clock::now() < deadline && !has_flooded() && interruption() == 0);
}

}  // namespace hcafs::audit
