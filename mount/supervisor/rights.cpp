#include "mount/supervisor/rights.h"

#include "hw/os/process.h"

namespace hcafs::mount {

std::optional<Rights> Rights::of(pid_t thread) {
  const std::uint64_t users = namespace_of(thread, "user");
  const std::uint64_t capabilities = capabilities_of(thread);
  const std::optional<uid_t> user = user_of(thread);
  // A thread gains every capability as it enters a new user namespace. They must not be taken for
  // capabilities in the former one.
  if (!user || users == 0 || users != namespace_of(thread, "user")) return std::nullopt;
  return Rights{thread, *user, capabilities, users};
}

std::optional<uid_t> Rights::other_user() const {
  return user != geteuid() ? std::optional(user) : std::nullopt;
}

bool Rights::controls_simulation(int capability) const {
  return user == geteuid() && (geteuid() != 0 || (capabilities >> capability & 1) != 0 ||
                               !has_capability(getpid(), capability));
}

}  // namespace hcafs::mount
