#include "hw/base/process.h"

#include <dirent.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "hw/base/descriptor.h"
#include "hw/base/text.h"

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

pid_t process_of(pid_t thread) {
  return static_cast<pid_t>(status_number(status_of(thread), "Tgid", 1).value_or(thread));
}

std::optional<uid_t> user_of(pid_t thread) {
  const auto user = status_number(status_of(thread), "Uid", 2);
  return user ? std::optional(static_cast<uid_t>(*user)) : std::nullopt;
}

bool has_pending_signal(pid_t thread) {
  const std::string status = status_of(thread);
  const auto set = [&](std::string_view label) {
    return status_number(status, label, 1, 16).value_or(0);
  };
  return ((set("SigPnd") | set("ShdPnd")) & ~set("SigBlk")) != 0;
}

bool has_capability(pid_t thread, int capability) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, thread};
  __user_cap_data_struct sets[2] = {};
  return syscall(SYS_capget, &header, sets) == 0 &&
         (sets[capability / 32].effective >> (capability % 32) & 1) != 0;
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
  // NSpid has a column for each PID namespace from that of /proc down to ours.
  for (const std::string& line : split(status, '\n')) {
    if (line.starts_with("NSpid:") && split(line, '\t').size() > 2)
      return failure(
          ESRCH,
          "/proc is that of another PID namespace: mount a new one, as unshare --mount-proc does");
  }
  return {};
}

Result<ReadBuffer> buffer_being_read(pid_t thread) {
  if (thread == 0) return failure(ESRCH, "it is in another PID namespace");
  TRY(check_own_proc());
  // The call's number, and then its arguments.
  const auto words = split(TRY(read_file(fmt::format("/proc/{}/syscall", thread))), ' ');
  if (words.size() == 1) return failure(EAGAIN, "it is running");
  if (words.size() < 4 ||
      (words[0] != std::to_string(SYS_read) && words[0] != std::to_string(SYS_pread64)))
    return invalid("it is not in read(2)");
  const std::uint64_t address = TRY(parse_number(words[2]));
  const std::uint64_t size = TRY(parse_number(words[3]));
  return ReadBuffer{address, size};
}

Status write_to_process(pid_t thread, std::uint64_t address, std::string bytes) {
  const iovec here{bytes.data(), bytes.size()};
  const iovec there{reinterpret_cast<void*>(address), bytes.size()};  // NOLINT(*-no-int-to-ptr)
  if (process_vm_writev(thread, &here, 1, &there, 1, 0) != static_cast<ssize_t>(bytes.size()))
    return system_failure("process_vm_writev");
  return {};
}

}  // namespace hcafs
