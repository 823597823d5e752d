#include "mount/graft/graft.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <boost/filesystem.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw/os/kernel_abi.h"
#include "mount/graft/dev.h"
#include "mount/graft/identity.h"
#include "mount/graft/mounts.h"
#include "mount/graft/other_paths.h"
#include "mount/graft/sysfs.h"

namespace hcafs::mount {
namespace {

namespace files = boost::filesystem;

constexpr std::string_view kSupervised = "supervised";

std::vector<std::string> graft_record() {
  const auto text = read_file(kGraftRecord);
  return split(text ? *text : "host", '\n');
}

Status write_record(const GraftOptions& options, const std::set<std::string>& hidden) {
  std::string record = fmt::format("{}\n", word_for(fs::kNetworkViews, options.view.network));
  if (options.supervised) record += fmt::format("{}\n", kSupervised);
  for (const std::string& directory : hidden) record += directory + '\n';
  return TRY(Descriptor::open(kGraftRecord, O_CREAT | O_WRONLY, 0644)).write_all(record);
}

Status graft_or_throw(const Descriptor& tree, const GraftOptions& options) {
  struct stat ours {};
  struct stat there {};
  if (fstat(tree.get(), &ours) != 0) return system_failure("the mount");
  if (stat(kGraftedMount, &there) == 0 && there.st_dev == ours.st_dev)
    return failure(EEXIST, "it has this mount already");
  if (struct statfs sysfs{}; statfs("/sys/class", &sysfs) != 0 && errno == ENOTCONN)
    return failure(
        ENOTCONN,
        "/sys is grafted from a daemon that has died: attach the container anew from outside");
  if (!files::is_directory("/sys/class"))
    return failure(ENOENT, "there is no sysfs at /sys to add to");
  // If the directory is not a mount point, the root mount is changed instead.
  for (const char* top : {"/sys", "/dev", "/proc"}) {
    if (!make_slave(top) && !make_slave("/"))
      return system_failure(fmt::format("cannot make {} private", top));
  }
  if (options.has_own_network) TRY(mount_own_sysfs());
  TRY(rebuild_dev(tree, options));
  // In a container, the copies would escape the masks that its runtime adds later.
  if (!options.is_container) TRY(keep_uncovered_copies());
  std::set<std::string> hidden = TRY(hide_real_devices());
  hidden.merge(TRY(hide_sysctls_of(options.clashes.names())));
  if (options.has_own_network) hidden.merge(TRY(show_identity()));
  TRY(write_record(options, hidden));
  options.clashes.warn();
  TRY(cover_sysfs("/sys", options.view));
  // A bind of the machine's sysfs shows the machine's network namespace, whatever the container's.
  for (const std::string& sysfs : options.other_sysfs) {
    if (make_slave(sysfs))
      TRY(cover_sysfs(sysfs, {fs::NetworkView::kHost, options.view.linked_stand_ins}));
  }
  return cover_proc(options);
}

Status take_graft_away(std::string_view mountinfo, dev_t ours) {
  const std::vector<std::string> record = graft_record();
  // A runtime masks its paths after its hooks have run, so those masks lie on our mounts.
  std::set<std::string> masks;
  for (const MountRow& row : parse_mountinfo(mountinfo)) {
    if (row.path.starts_with("/sys/devices/") && row.type == "tmpfs" &&
        !is_one_of(record, row.path))
      masks.insert(row.path);
  }
  for (const std::string& sysfs : other_sysfs_mounts(mountinfo)) TRY(uncover_sysfs(sysfs, ours));
  TRY(uncover_sysfs("/sys", ours));
  // The container can rewrite the record, so only paths that a graft hides count.
  for (const std::string& hidden : record) {
    if (hidden.starts_with("/sys/devices/") || hidden.starts_with(kNetworkSysctls) ||
        is_one_of(kIdentityFiles, hidden))
      static_cast<void>(uncover(hidden));
  }
  for (const std::string& path : masks) {
    if (device_of(path) == device_of("/sys")) TRY(cover_with_tmpfs(path, MS_RDONLY));
  }
  TRY(uncover_proc());
  return uncover("/dev");
}

}  // namespace

Status graft(const Descriptor& tree, const GraftOptions& options) {
  boost::system::error_code lost;
  const std::string directory = files::current_path(lost).string();
  const mode_t mask = umask(022);
  Status outcome;
  try {
    outcome = graft_or_throw(tree, options);
    if (outcome && options.surfaces.syslog) outcome = show_syslog(*options.surfaces.syslog);
    if (outcome && options.surfaces.has_var_log) outcome = show_var_log();
  } catch (const files::filesystem_error& error) {
    outcome = system_failure(error.path1().string(), error.code().value());
  }
  umask(mask);
  TRY(Status(outcome));
  // The working directory may now be covered, so enter it again by path, if that still exists.
  if (directory.starts_with("/sys/") || (directory + '/').starts_with("/dev/") ||
      options.surfaces.syslog || options.surfaces.has_var_log)
    files::current_path(directory, lost);
  return {};
}

std::set<std::string> other_sysfs_mounts(std::string_view mountinfo) {
  std::set<std::string> paths;
  for (const MountRow& row : parse_mountinfo(mountinfo)) {
    if (row.type == "sysfs" && row.root == "/" && row.path != "/sys" && row.path != "/")
      paths.insert(row.path);
  }
  return paths;
}

Result<EarlierGraft> earlier_graft() {
  const auto ours = device_of(kGraftedMount);
  if (!ours) return EarlierGraft();
  EarlierGraft earlier{TRY(read_file("/proc/self/mountinfo"))};
  for (const std::string& sysfs : other_sysfs_mounts(earlier.mountinfo)) {
    if (device_of(sysfs + "/class") == ours) earlier.other_sysfs.insert(sysfs);
  }
  return earlier;
}

Result<Descriptor> clone_mount(const std::string& directory) {
  Descriptor tree(open_tree(AT_FDCWD, directory.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
  // Without MS_PRIVATE, mounts made on the clone would propagate to the original.
  mount_attr unshared{.propagation = MS_PRIVATE};
  if (!tree || (mount_setattr(tree.get(), "", AT_EMPTY_PATH, &unshared, sizeof(unshared)) != 0 &&
                errno != ENOSYS))
    return system_failure("cannot copy the mount " + directory);
  return tree;
}

std::optional<fs::NetworkView> grafted_view_of(const std::string& directory) {
  const auto grafted = device_of(kGraftedMount);
  if (!grafted || grafted != device_of(directory)) return std::nullopt;
  const std::vector<std::string> record = graft_record();
  return !record.empty() &&
                 record.front() == word_for(fs::kNetworkViews, fs::NetworkView::kContainer)
             ? fs::NetworkView::kContainer
             : fs::NetworkView::kHost;
}

Status ungraft(std::string_view mountinfo) {
  const auto ours = device_of(kGraftedMount);
  if (!ours || ours == device_of("/dev")) return failure(ENOENT, "it is not attached");
  if (struct statfs alive{};
      is_one_of(graft_record(), kSupervised) && statfs(kGraftedMount, &alive) == 0)
    return failure(EBUSY,
                   "it is under hcafs run or exec, whose mount answers its verbs and netlink");
  return take_graft_away(mountinfo, *ours);
}

Status regraft(const Descriptor& tree, GraftOptions options) {
  boost::system::error_code lost;
  const files::path directory = files::current_path(lost);
  const EarlierGraft earlier = TRY(earlier_graft());
  const dev_t ours = device_of(kGraftedMount).value();
  options.other_sysfs = earlier.other_sysfs;
  options.surfaces = {.interfaces = device_of("/proc/net/dev") == ours,
                      .log = device_of("/dev/kmsg") == ours};
  std::vector<std::string> syslogs;
  for (const MountRow& row : parse_mountinfo(earlier.mountinfo)) {
    if (row.root.ends_with("/syslog") && device_of(row.path) == ours && uncover(row.path))
      syslogs.push_back(row.path);
  }
  TRY(take_graft_away(earlier.mountinfo, ours));
  TRY(graft(tree, options));
  for (const std::string& path : syslogs) TRY(show_syslog(path));
  // The working directory may be one that only the former host has.
  files::current_path(directory, lost);
  if (lost && files::current_path(lost).empty()) files::current_path("/", lost);
  return {};
}

}  // namespace hcafs::mount
