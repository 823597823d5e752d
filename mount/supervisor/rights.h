#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace hcafs::mount {

// What the kernel would look at to decide whether a client may do something to the network.
struct Rights {
  // A thread that is in `user_namespace`, through which a Deputy can enter it.
  pid_t thread = 0;
  uid_t user = 0;
  // The effective capabilities, a bit for each. They count in `user_namespace` and below.
  std::uint64_t capabilities = 0;
  std::uint64_t user_namespace = 0;

  // Returns nullopt if the thread has exited, or if the daemon may not inspect it.
  static std::optional<Rights> of(pid_t thread);

  // Returns the client's user, or nullopt if the daemon runs as the same user.
  [[nodiscard]] std::optional<uid_t> other_user() const;
  // Whether the client may do to the simulation what Linux allows with `capability`. It must be the
  // daemon's user. It needs the capability too only if the daemon is root and has it.
  [[nodiscard]] bool controls_simulation(int capability) const;
};

}  // namespace hcafs::mount
