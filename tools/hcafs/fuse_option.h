#pragma once

#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {

// The choice between FUSE and the supervisor alone, for run and audit.
class FuseOption {
 public:
  Option option() {
    return {"--no-fuse", "", "Do not use FUSE; this is the default where hcafs cannot mount",
            &is_forced_};
  }

  // Finds out whether the machine can mount.
  Status choose();
  [[nodiscard]] bool has_fuse() const { return !is_forced_ && obstacle_; }
  // Fails without FUSE. `what` names the thing that needs it.
  [[nodiscard]] Status require(std::string_view what) const;
  // Says in one line why there is no FUSE, unless the user has asked for that.
  void announce() const;

 private:
  bool is_forced_ = false;
  Status obstacle_;
};

// Returns a sentence to append to an error about a mount. It is empty if /dev/fuse can be opened.
std::string_view advice_without_fuse();

}  // namespace hcafs::tools
