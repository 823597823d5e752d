#include "tools/hcafs/fuse_option.h"

#include "hw/util/log.h"
#include "mount/launch/prerequisites.h"

namespace hcafs::tools {

namespace {

// A limit that has been reached says nothing about FUSE.
bool is_obstacle(const Status& check) {
  return !check && check.code() != EMFILE && check.code() != ENFILE;
}

}  // namespace

Status FuseOption::choose() {
  TRY(mount::check_not_under_file_server());
  if (is_forced_) return {};
  obstacle_ = mount::check_private_mount();
  if (!is_obstacle(obstacle_)) obstacle_ = {};
  return {};
}

Status FuseOption::require(std::string_view what) const {
  if (has_fuse()) return {};
  if (is_forced_) return bad_input(invalid("{} does not work with --no-fuse", what));
  return obstacle_.at(fmt::format("{} needs FUSE", what));
}

void FuseOption::announce() const {
  if (!obstacle_)
    log_warning("running without FUSE, as hcafs-no-fuse(7) describes, because {}",
                obstacle_.error().reason);
}

std::string_view advice_without_fuse() {
  return is_obstacle(mount::check_fuse_device())
             ? ". Nothing can be mounted without FUSE, but hcafs run -- COMMAND works"
             : "";
}

}  // namespace hcafs::tools
