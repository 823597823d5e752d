#include "mount/supervisor/windows.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "hw/base/process.h"

namespace hcafs::mount {
namespace {

static_assert(std::all_of(kWindows.begin(), kWindows.end(), [](const Window& window) {
  return (window.size & (window.size - 1)) == 0 && window.first % window.size == 0;
}));

// RLIMIT_NOFILE binds only when a descriptor is made, so it is raised for just that long. Raising
// the hard limit takes CAP_SYS_RESOURCE, which we lend to no other user.
Result<int> add_past_limit(const Caller& call, const Descriptor& file, bool close_on_exec,
                           int number) {
  rlimit usual{};
  if (prlimit(call.thread(), RLIMIT_NOFILE, nullptr, &usual) != 0)
    return system_failure("the client's limit of open files", EMFILE);
  const auto needed = static_cast<rlim_t>(number) + 1;
  if (needed > usual.rlim_max && user_of(call.thread()) != geteuid())
    return failure(EMFILE, "past the client's hard limit");
  const rlimit raised{needed, std::max(needed, usual.rlim_max)};
  TRY(call.check_waiting());
  if (prlimit(call.thread(), RLIMIT_NOFILE, &raised, &usual) != 0)
    return system_failure("the client's limit of open files", EMFILE);
  Result<int> added = call.add_descriptor(file, close_on_exec, number);
  prlimit(call.thread(), RLIMIT_NOFILE, &usual, nullptr);
  return added;
}

}  // namespace

Result<int> add_in_window(const Caller& call, const Descriptor& file, bool close_on_exec) {
  for (const Window& window : kWindows) {
    // From the top: the client's other threads take the lowest free number meanwhile, and
    // SECCOMP_ADDFD_FLAG_SETFD would replace their file.
    for (int number = window.first + window.size - 1; number >= window.first; --number) {
      struct stat status {};
      if (lstat(fmt::format("/proc/{}/fd/{}", call.thread(), number).c_str(), &status) == 0)
        continue;
      if (errno != ENOENT) return system_failure("the client's descriptors", EPROTONOSUPPORT);
      Result<int> added = call.add_descriptor(file, close_on_exec, number);
      if (added.code() == EMFILE) added = add_past_limit(call, file, close_on_exec, number);
      // A hard limit may lie inside the window.
      if (added.code() != EMFILE) return added;
    }
  }
  return failure(EMFILE, "no trapped descriptor is free under the client's hard limit");
}

}  // namespace hcafs::mount
