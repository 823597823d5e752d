#include "hw/os/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "hw/util/text.h"

namespace hcafs {
namespace {

std::string status_of(pid_t thread) {
  auto status = read_file(fmt::format("/proc/{}/status", thread));
  return status ? std::move(status).take() : "";
}

// One of the numbers on a line of /proc/PID/status.
std::optional<std::uint64_t> status_number(const std::string& status, std::string_view label,
                                           std::size_t column, int base = 10) {
  const std::size_t start = status.find(fmt::format("\n{}:", label));
  if (start == std::string::npos) return std::nullopt;
  const auto columns = split(status.substr(start, status.find('\n', start + 1) - start), '\t');
  return column < columns.size() ? parse_digits(columns[column], base) : std::nullopt;
}

std::uint64_t signal_set(const std::string& status, std::string_view label) {
  return status_number(status, label, 1, 16).value_or(0);
}

std::uint64_t pending_signals(const std::string& status) {
  return signal_set(status, "SigPnd") | signal_set(status, "ShdPnd");
}

}  // namespace

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  DIR* directory = opendir("/proc/self/fd");
  if (directory == nullptr) return numbers;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own.
  while (const dirent* entry = readdir(directory)) {
    const auto number = parse_index(entry->d_name);
    if (number && static_cast<int>(*number) != dirfd(directory))
      numbers.push_back(static_cast<int>(*number));
  }
  closedir(directory);
  return numbers;
}

std::string descriptor_path(pid_t thread, int number) {
  return fmt::format("/proc/{}/fd/{}", thread, number);
}

pid_t process_of(pid_t thread) {
  // Signal 0 sends nothing. This finds a main thread far sooner than /proc does.
  if (tgkill(thread, thread, 0) == 0) return thread;
  return static_cast<pid_t>(status_number(status_of(thread), "Tgid", 1).value_or(thread));
}

mode_t umask_of(pid_t thread) {
  return static_cast<mode_t>(status_number(status_of(thread), "Umask", 1, 8).value_or(077));
}

pid_t parent_of(pid_t process) {
  return static_cast<pid_t>(status_number(status_of(process), "PPid", 1).value_or(0));
}

std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> children;
  const std::string threads = fmt::format("/proc/{}/task/", process);
  for (const std::string& thread : names_in(threads)) {
    const TextResult listed = read_file(threads + thread + "/children");
    for (const std::string& child : split(listed ? *listed : "", ' '))
      children.push_back(static_cast<pid_t>(parse_digits(child).value_or(0)));
  }
  return children;
}

std::optional<uid_t> user_of(pid_t thread) {
  const auto user = status_number(status_of(thread), "Uid", 2);
  return user ? std::optional(static_cast<uid_t>(*user)) : std::nullopt;
}

bool has_pending_signal(pid_t thread) {
  const std::string status = status_of(thread);
  return (pending_signals(status) & ~signal_set(status, "SigBlk")) != 0;
}

bool is_asked_to_end(pid_t thread) {
  const std::string status = status_of(thread);
  // The kernel turns any fatal signal into SIGKILL.
  const auto bit = [](int number) { return 1ULL << (number - 1); };
  return status.empty() || (pending_signals(status) & (bit(SIGKILL) | bit(SIGINT) | bit(SIGTERM) |
                                                       bit(SIGHUP) | bit(SIGQUIT))) != 0;
}

Result<Finished> run_to_end(const std::string& program, std::vector<std::string> words,
                            std::optional<int> captured) {
  Finished finished{.output = Descriptor(memfd_create("output", MFD_CLOEXEC))};
  if (!finished.output) return system_failure("memfd_create");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (captured) posix_spawn_file_actions_adddup2(&actions, finished.output.get(), *captured);
  pid_t child = 0;
  const int code =
      posix_spawnp(&child, program.c_str(), &actions, nullptr, argv_of(words).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return system_failure(program, code);
  if (waitpid(child, &finished.status, 0) != child) return system_failure("waitpid");
  lseek(finished.output.get(), 0, SEEK_SET);
  return finished;
}

Descriptor open_process(pid_t process) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
}

Descriptor copy_descriptor(const Descriptor& process, int number) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), number, 0)));
}

Descriptor open_thread(pid_t thread) {
  // PIDFD_THREAD has the value of O_EXCL.
  Descriptor handle(static_cast<int>(syscall(SYS_pidfd_open, thread, O_EXCL)));
  return handle ? std::move(handle) : open_process(process_of(thread));
}

void close_all_but(std::span<const int> kept, int first) {
  for (const int descriptor : kept) {
    if (descriptor > first) syscall(SYS_close_range, first, descriptor - 1, 0);
    first = std::max(first, descriptor + 1);
  }
  syscall(SYS_close_range, first, ~0U, 0);
}

std::uint64_t namespace_of(pid_t thread, std::string_view kind) {
  struct stat status {};
  return stat(fmt::format("/proc/{}/ns/{}", thread, kind).c_str(), &status) == 0 ? status.st_ino
                                                                                 : 0;
}

pid_t own_id_of(pid_t thread) {
  const std::string status = status_of(thread);
  // There is a column for each nested PID namespace, and the innermost comes last.
  std::uint64_t id = 0;
  for (std::size_t column = 1; const auto inner = status_number(status, "NStgid", column); ++column)
    id = *inner;
  return static_cast<pid_t>(id);
}

std::uint64_t capabilities_of(pid_t thread) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, thread};
  __user_cap_data_struct sets[2] = {};
  syscall(SYS_capget, &header, sets);
  return std::uint64_t{sets[1].effective} << 32 | sets[0].effective;
}

bool may_gain_capability(pid_t thread, int capability) {
  return (status_number(status_of(thread), "CapBnd", 1, 16).value_or(0) >> capability & 1) != 0;
}

bool has_capability(pid_t thread, int capability) {
  return (capabilities_of(thread) >> capability & 1) != 0;
}

std::vector<char*> argv_of(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

Status check_own_proc() {
  const std::string status = TRY(read_file("/proc/self/status"));
  // NSpid has one column for each PID namespace, from the namespace of /proc down to our own.
  if (!status_number(status, "NSpid", 2)) return {};
  return failure(
      ESRCH,
      "/proc is that of another PID namespace: mount a new one, as unshare --mount-proc does");
}

}  // namespace hcafs
