#include "hw/base/process.h"

#include <dirent.h>
#include <linux/capability.h>
#include <sys/syscall.h>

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

}  // namespace hcafs
