#include "mount/graft/graft.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <boost/filesystem.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fs/root/machine.h"
#include "fs/root/name_clash.h"
#include "fs/root/views.h"
#include "hw/base/kernel_abi.h"
#include "mount/graft/mount_table.h"
#include "mount/graft/mounts.h"
#include "mount/graft/other_paths.h"
#include "mount/graft/sysfs.h"

namespace hcafs::mount {
namespace {

namespace files = boost::filesystem;

constexpr std::string_view kOurDeviceDirectories[] = {"infiniband", "rsc_dump"};
constexpr std::string_view kHostDevices = ".host";
// The view's name, perhaps kSupervised, and the directories that hide real devices, a line each.
constexpr const char* kGraftRecord = "/dev/.hcafs-graft";
constexpr std::string_view kSupervised = "supervised";

std::vector<std::string> graft_record() {
  const auto text = read_file(kGraftRecord);
  return split(text ? *text : "host", '\n');
}

// The real /dev stays within reach for the sake of its ptmx. An outer run's whole tree is in it
// too.
Status hide_real_nodes() {
  std::vector<std::string> names(std::begin(kOurDeviceDirectories),
                                 std::end(kOurDeviceDirectories));
  names.push_back(files::path(kGraftedMount).filename().string());
  for (const std::string& name : names) {
    const Status covered =
        cover_with_tmpfs(fmt::format("/dev/{}/{}", kHostDevices, name), MS_RDONLY);
    if (covered.code() != ENOENT) TRY(Status(covered));
  }
  return {};
}

// Replaces /dev with a tmpfs that holds the real entries and ours. It stays writable, since a
// container runtime adds /dev/console later.
Status rebuild_dev(const Descriptor& tree, const GraftOptions& options,
                   const std::set<std::string>& hidden) {
  const auto entries = entries_of("dev");
  if (!entries) return failure(ENOENT, "there is no /dev to add to");
  const Descriptor real(
      open_tree(AT_FDCWD, "/dev", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  if (!real) return system_failure("cannot copy the mount of /dev");
  const Descriptor covered = TRY(Descriptor::open("/dev", O_PATH));
  TRY(cover_with_tmpfs("/dev", 0));
  const auto attach = [](const Descriptor& mount, const std::string& path) {
    files::create_directory(path);
    return move_mount(mount.get(), "", AT_FDCWD, path.c_str(), MOVE_MOUNT_F_EMPTY_PATH) == 0
               ? Status()
               : system_failure("cannot mount on " + path);
  };
  TRY(attach(tree, kGraftedMount));
  std::string record = fmt::format("{}\n", word_for(fs::kNetworkViews, options.view.network));
  if (options.supervised) record += fmt::format("{}\n", kSupervised);
  for (const std::string& directory : hidden) record += directory + '\n';
  TRY(TRY(Descriptor::open(kGraftRecord, O_CREAT | O_WRONLY, 0644)).write_all(record));
  std::vector<fs::ForeignEntry> given;
  if (!options.only_nodes.empty())
    given.push_back({.path = "dev/infiniband", .kind = fs::Kind::kDirectory, .is_filter = true});
  for (const std::string& name : options.only_nodes) given.push_back({"dev/infiniband/" + name});
  const std::string ours = TRY(make_view(options.view, given));
  for (const std::string_view name : kOurDeviceDirectories) {
    files::create_directory(fmt::format("/dev/{}", name));
    TRY(bind_if_there(AT_FDCWD, fmt::format("{}/dev/{}", ours, name),
                      fmt::format("/dev/{}", name)));
  }
  // A driver's own node is a link, which stops leading anywhere when its device goes. A bind mount
  // would leave its mount point behind.
  for (const fs::ForeignEntry& node : entries_if_any(fmt::format("{}/dev", kGraftedMount))) {
    if (node.kind != fs::Kind::kDirectory && (options.surfaces.log || name_in(node) != "kmsg"))
      files::create_symlink(node.path, "/dev/" + name_in(node));
  }
  std::set<std::string> made = {std::string(kHostDevices)};
  for (const fs::ForeignEntry& entry : entries_if_any("dev")) made.insert(name_in(entry));
  for (const fs::ForeignEntry& entry : *entries) {
    const std::string name = name_in(entry);
    const std::string path = '/' + entry.path;
    if (!made.insert(name).second) continue;
    if (name == "ptmx" && entry.kind != fs::Kind::kLink) {
      // The kernel's devpts_acquire() looks for pts beside ptmx in the same mount, so a bind mount
      // of ptmx would not work.
      if (mknod(path.c_str(), S_IFCHR, makedev(5, 2)) == 0 && chmod(path.c_str(), 0666) == 0)
        continue;
      TRY(attach(real, fmt::format("/dev/{}", kHostDevices)));
      TRY(hide_real_nodes());
      files::create_symlink(fmt::format("{}/ptmx", kHostDevices), path);
    } else {
      TRY(bring_back(covered.get(), entry));
    }
  }
  return {};
}

void warn_of_name_clashes(const Descriptor& tree, const GraftOptions& options) {
  // Netlink knows this process's network namespace, and a container's sysfs that container's.
  auto names = options.is_container ? decltype(hw::Machine::interfaces)()
                                    : fs::survey_interfaces().interfaces;
  for (const fs::ForeignEntry& real : entries_if_any("sys/class/net")) names.insert(name_in(real));
  for (const std::string& name : names) {
    const std::string path = "sys/class/net/" + name;
    struct stat status {};
    // Those of an outer hcafs run are not real.
    if (fstatat(tree.get(), path.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        lstat(fmt::format("{}/{}", kGraftedMount, path).c_str(), &status) != 0)
      fs::warn_of_name_clash(name);
  }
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
  if (options.view.network == fs::NetworkView::kHost) warn_of_name_clashes(tree, options);
  TRY(rebuild_dev(tree, options, TRY(hide_real_devices())));
  TRY(cover_sysfs("/sys", options.view));
  // A bind of the machine's sysfs shows the machine's network namespace, whatever the container's.
  for (const std::string& sysfs : options.other_sysfs) {
    if (make_slave(sysfs))
      TRY(cover_sysfs(sysfs, {fs::NetworkView::kHost, options.view.linked_stand_ins}));
  }
  return cover_proc(options);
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
  } catch (const files::filesystem_error& error) {
    outcome = system_failure(error.path1().string(), error.code().value());
  }
  umask(mask);
  TRY(Status(outcome));
  // The working directory may now be covered, so enter it again by path, if that still exists.
  if (directory.starts_with("/sys/") || (directory + '/').starts_with("/dev/") ||
      options.surfaces.syslog)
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
  const std::vector<std::string> record = graft_record();
  if (struct statfs alive{}; std::find(record.begin(), record.end(), kSupervised) != record.end() &&
                             statfs(kGraftedMount, &alive) == 0)
    return failure(EBUSY,
                   "it is under hcafs run or exec, whose mount answers its verbs and netlink");
  // A runtime masks its paths after its hooks have run, so those masks lie on our mounts.
  std::set<std::string> masks;
  for (const MountRow& row : parse_mountinfo(mountinfo)) {
    if (row.path.starts_with("/sys/devices/") && row.type == "tmpfs" &&
        std::find(record.begin(), record.end(), row.path) == record.end())
      masks.insert(row.path);
  }
  for (const std::string& sysfs : other_sysfs_mounts(mountinfo)) TRY(uncover_sysfs(sysfs, *ours));
  TRY(uncover_sysfs("/sys", *ours));
  // The container can rewrite the record, so only paths in sysfs count.
  for (const std::string& hidden : record) {
    if (hidden.starts_with("/sys/devices/")) static_cast<void>(uncover(hidden));
  }
  for (const std::string& path : masks) {
    if (device_of(path) == device_of("/sys")) TRY(cover_with_tmpfs(path, MS_RDONLY));
  }
  TRY(uncover_proc());
  return uncover("/dev");
}

}  // namespace hcafs::mount
