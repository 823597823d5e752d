#include "mount/graft/sysfs.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <boost/filesystem.hpp>

#include "hw/os/descriptor.h"
#include "hw/os/kernel_abi.h"
#include "mount/graft/graft.h"
#include "mount/graft/mounts.h"
#include "mount/graft/sysfs_plan.h"

namespace hcafs::mount {
namespace {

namespace files = boost::filesystem;

// Where a view is pinned. It lies in the view, so that a recursive bind mount takes it along.
constexpr std::string_view kPinName = ".view";

// Mounts the view on `directory`, and the real entries on the view.
Status carry_out(SysfsPlan& plan, const std::string& directory, const fs::ViewOptions& options) {
  const std::string& sysfs = plan.sysfs;
  const std::string pin = fmt::format("{}/{}", directory, kPinName);
  const bool has_real_links = plan.links && kVirtualLinks.starts_with(directory);
  plan.entries.push_back({pin});
  if (has_real_links) plan.entries.push_back({real_links_path(), fs::Kind::kDirectory});
  const RequestedView view = TRY(RequestedView::make(options, plan.entries));
  const Descriptor covered = TRY(Descriptor::open(in_sysfs(sysfs, directory), O_PATH));
  const auto mount_back = [&](std::string_view from, const std::string& to) {
    const Status mounted = bind_if_there(
        covered.get(), std::string(from.substr(directory.size() + 1)), in_sysfs(sysfs, to));
    // A link that was deleted and made again just now is a symlink in the view.
    return !mounted && files::is_symlink(in_sysfs(sysfs, to)) ? Status() : mounted;
  };
  TRY(bind(AT_FDCWD, fmt::format("{}/{}", view.path(), directory), in_sysfs(sysfs, directory)));
  TRY(view.pin_at(in_sysfs(sysfs, pin)));
  for (const std::string& path : plan.bound) TRY(mount_back(path, path));
  return has_real_links ? mount_back(kVirtualLinks, real_links_path()) : Status();
}

// The daemon keeps this open. It is a copy of the mount, so that the original can be unmounted.
Descriptor copy_of_mount(const std::string& path) {
  return Descriptor(
      open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
}

}  // namespace

Status cover_sysfs(const std::string& sysfs, const fs::ViewOptions& options) {
  const RequestedView ours = TRY(RequestedView::make(options, {}));
  for (const std::string_view each : kCoveredDirectories) {
    const std::string directory(each);
    // One listing, since each lookup would be a request to the daemon.
    SysfsPlan plan{sysfs,
                   [&](const std::string& path) { return names_in(ours.path() + '/' + path); },
                   copy_of_mount};
    if (plan.add(directory)) TRY(carry_out(plan, directory, options));
  }
  return {};
}

Status mount_own_sysfs() {
  std::vector<std::string> below;
  for (const MountRow& row : parse_mountinfo(TRY(read_file("/proc/self/mountinfo")))) {
    const auto holds_row = [&](std::string_view top) {
      return (row.path + '/').starts_with(fmt::format("/{}/", top));
    };
    // An outer run's covers are left behind, and a recursive bind takes deeper mounts along.
    if (row.path != "/sys" && holds_row("sys") &&
        std::none_of(below.begin(), below.end(), holds_row) &&
        !(device_of(kGraftedMount) &&
          std::any_of(std::begin(kCoveredDirectories), std::end(kCoveredDirectories), holds_row)))
      below.push_back(row.path.substr(1));
  }
  const Descriptor covered = TRY(Descriptor::open("/sys", O_PATH));
  struct statvfs former {};
  fstatvfs(covered.get(), &former);
  const unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC | (former.f_flag & ST_RDONLY);
  if (::mount("sysfs", "/sys", "sysfs", flags, nullptr) != 0)
    return system_failure("cannot mount the sysfs of the host's own network");
  for (const std::string& path : below)
    TRY(bind_if_there(covered.get(), path.substr(std::string_view("sys/").size()), '/' + path));
  return {};
}

Status uncover_sysfs(const std::string& sysfs, dev_t ours) {
  for (const std::string_view directory : kCoveredDirectories) {
    if (const std::string path = in_sysfs(sysfs, directory); device_of(path) == ours)
      TRY(uncover(path));
  }
  return {};
}

Result<std::set<std::string>> hide_real_devices() {
  std::set<std::string> directories = real_device_directories();
  for (const std::string& directory : directories) TRY(cover_with_tmpfs(directory, MS_RDONLY));
  return directories;
}

}  // namespace hcafs::mount
