#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hcafs::fs {

// An unlisted file of the mount. It holds the NetworkPlace of a host that has a network of its own,
// and is empty otherwise.
constexpr std::string_view kNetworkName = ".network";

// Where `hcafs exec` finds the network namespace that it is to enter.
struct NetworkPlace {
  // The daemon, and its descriptors of the network namespace and of the user namespace that owns
  // it.
  pid_t process = 0;
  int network_descriptor = -1;
  int users_descriptor = -1;
  // Of the network namespace, as namespace_of gives it.
  std::uint64_t inode = 0;
  // The daemon's descriptor of the UTS namespace that has the host's name. It is -1 unless the host
  // is in a cluster.
  int names_descriptor = -1;

  [[nodiscard]] std::string text() const;
  static std::optional<NetworkPlace> parse(std::string_view text);
};

}  // namespace hcafs::fs
