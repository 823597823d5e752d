#include "mount/fuse/pending_signals.h"

#include <csignal>

#include "hw/base/descriptor.h"
#include "hw/base/text.h"

namespace hcafs::mount {

bool is_asked_to_end(pid_t thread) {
  const auto status = read_file(fmt::format("/proc/{}/status", thread));
  if (!status) return true;
  std::uint64_t pending = 0;
  for (const std::string& line : split(*status, '\n')) {
    if (line.starts_with("SigPnd:") || line.starts_with("ShdPnd:"))
      pending |= parse_digits(trimmed(line.substr(line.find(':') + 1)), 16).value_or(0);
  }
  // The kernel turns any fatal signal into SIGKILL.
  const auto bit = [](int number) { return 1ULL << (number - 1); };
  return (pending & (bit(SIGKILL) | bit(SIGINT) | bit(SIGTERM) | bit(SIGHUP) | bit(SIGQUIT))) != 0;
}

}  // namespace hcafs::mount
