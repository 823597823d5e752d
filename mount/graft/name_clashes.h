#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "hw/os/descriptor.h"

namespace hcafs::mount {

// Real links that have a name which the simulation has used.
class NameClashes {
 public:
  NameClashes() = default;
  explicit NameClashes(std::vector<std::string> names) : names_(std::move(names)) {}
  // Looks at the network namespace of `process`, for the mount `tree`. Call it before
  // grafting, while an outer hcafs run can still say which links are its own.
  NameClashes(const Descriptor& tree, pid_t process);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  // Says that the real links are hidden.
  void warn() const;
  // For programs that no supervisor will answer, and that could change links. Fails if there is a
  // clash, since their commands would hit the real link.
  [[nodiscard]] Status refuse_unguarded() const;

 private:
  std::vector<std::string> names_;
};

// Whether the calling process has CAP_NET_ADMIN over its network namespace.
bool can_change_links();

}  // namespace hcafs::mount
