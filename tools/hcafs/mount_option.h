#pragma once

#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {

// -m, for every subcommand that talks to a mount.
struct MountOption {
  std::optional<std::string> given;

  Option option() {
    return {"-m,--mount", "DIR", "The mount; the default is $HCAFS_MOUNT", &given};
  }
  // Returns the mount point, after checking that a live hcafs mount is on it.
  [[nodiscard]] Result<std::string> directory() const;
};

}  // namespace hcafs::tools
