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

#include "fs/root/views.h"
#include "hw/base/ids.h"
#include "hw/base/kernel_abi.h"

namespace hcafs::mount {
namespace {

namespace files = boost::filesystem;

// Nothing can be created in sysfs, so a view of ours is mounted over each of these, and the
// original entries are bind-mounted back on top.
constexpr std::string_view kCoveredDirectories[] = {"sys/class", "sys/bus", "sys/devices",
                                                    "sys/dev/char"};
constexpr std::string_view kOurDeviceDirectories[] = {"infiniband", "rsc_dump"};
constexpr std::string_view kHostDevices = ".host";
// The view's name, the directories that hide real devices, and perhaps kSupervised, a line each.
constexpr const char* kGraftRecord = "/dev/.hcafs-graft";
constexpr std::string_view kSupervised = "supervised";

// Returns the entries sorted, or nullopt if the directory cannot be read.
std::optional<std::vector<fs::ForeignEntry>> entries_of(const std::string& directory) {
  std::vector<fs::ForeignEntry> entries;
  boost::system::error_code error;
  for (files::directory_iterator entry('/' + directory, error), end; !error && entry != end;
       entry.increment(error)) {
    boost::system::error_code vanished;
    const files::file_status status = entry->symlink_status(vanished);
    const fs::Kind kind = files::is_symlink(status)     ? fs::Kind::kLink
                          : files::is_directory(status) ? fs::Kind::kDirectory
                                                        : fs::Kind::kAttribute;
    const std::string target =
        kind == fs::Kind::kLink ? files::read_symlink(entry->path(), vanished).string() : "";
    if (!vanished)
      entries.push_back({directory + '/' + entry->path().filename().string(), kind, target});
  }
  // To take a directory for unreadable for want of a descriptor would leave real devices in sight.
  if (error.value() == EMFILE || error.value() == ENFILE || error.value() == ENOMEM)
    throw files::filesystem_error("list", '/' + directory, error);
  if (error) return std::nullopt;
  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return a.path < b.path; });
  return entries;
}

std::string name_in(const fs::ForeignEntry& entry) {
  return entry.path.substr(entry.path.rfind('/') + 1);
}

bool is_rdma_class(std::string_view name) { return name.starts_with("infiniband"); }

// Makes a recursive bind mount. `from` is relative to the descriptor `directory`, which still works
// after something is mounted over it.
Status bind(int directory, const std::string& from, const std::string& to) {
  const Descriptor clone(open_tree(
      directory, from.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH));
  if (clone && move_mount(clone.get(), "", AT_FDCWD, to.c_str(), MOVE_MOUNT_F_EMPTY_PATH) == 0)
    return {};
  return system_failure("cannot mount on " + to);
}

// One of the host's entries may have gone since it was listed, or be hidden by a fault.
Status bind_if_there(int directory, const std::string& from, const std::string& to) {
  const Status bound = bind(directory, from, to);
  return bound.code() == ENOENT ? Status() : bound;
}

// Gives the view's path.
Result<std::string> make_view(const fs::ViewOptions& options,
                              const std::vector<fs::ForeignEntry>& entries) {
  const std::string views = fmt::format("{}/{}/", kGraftedMount, fs::kViewsName);
  const Descriptor request = TRY(Descriptor::open(views + std::string(fs::kNewViewName), O_RDWR));
  TRY(request.write_all(fs::encode_view(options, entries)));
  return views + TRY(request.read_all().at("the daemon makes no further view"));
}

// From the kernel's cache, so it works on a dead mount too.
std::optional<dev_t> device_of(const std::string& path) {
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, 0, &status) != 0) return std::nullopt;
  return makedev(status.stx_dev_major, status.stx_dev_minor);
}

std::vector<std::string> graft_record() {
  const auto text = read_file(kGraftRecord);
  return split(text ? *text : "host", '\n');
}

Status cover_with_tmpfs(const std::string& path, unsigned long flags) {
  return ::mount("tmpfs", path.c_str(), "tmpfs", flags | MS_NOSUID, "mode=755") == 0
             ? Status()
             : system_failure("cannot mount a tmpfs on " + path);
}

// A real device is also reached through its PCI function.
Result<std::set<std::string>> hide_real_devices() {
  std::set<std::string> directories;
  for (const fs::ForeignEntry& kind :
       entries_of("sys/class").value_or(std::vector<fs::ForeignEntry>())) {
    if (!is_rdma_class(name_in(kind))) continue;
    for (const fs::ForeignEntry& member :
         entries_of(kind.path).value_or(std::vector<fs::ForeignEntry>())) {
      boost::system::error_code error;
      const files::path parent = files::canonical('/' + member.path, error).parent_path();
      if (!error && member.kind == fs::Kind::kLink && is_rdma_class(parent.filename().string()))
        directories.insert(parent.string());
    }
  }
  for (const std::string& directory : directories) TRY(cover_with_tmpfs(directory, MS_RDONLY));
  return directories;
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
Status rebuild_dev(const Descriptor& tree, const fs::ViewOptions& options,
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
  std::string record = fmt::format("{}\n", word_for(fs::kNetworkViews, options.network));
  for (const std::string& directory : hidden) record += directory + '\n';
  TRY(TRY(Descriptor::open(kGraftRecord, O_CREAT | O_WRONLY, 0644)).write_all(record));
  const std::string ours = TRY(make_view(options, {}));
  for (const std::string_view name : kOurDeviceDirectories) {
    files::create_directory(fmt::format("/dev/{}", name));
    TRY(bind_if_there(AT_FDCWD, fmt::format("{}/dev/{}", ours, name),
                      fmt::format("/dev/{}", name)));
  }
  // A driver's own node is a link, which stops leading anywhere when its device goes. A bind mount
  // would leave its mount point behind.
  for (const fs::ForeignEntry& node :
       entries_of(fmt::format("{}/dev", kGraftedMount)).value_or(std::vector<fs::ForeignEntry>())) {
    if (node.kind != fs::Kind::kDirectory)
      files::create_symlink(node.path, "/dev/" + name_in(node));
  }
  for (const fs::ForeignEntry& entry : *entries) {
    const std::string name = name_in(entry);
    const std::string path = '/' + entry.path;
    if (files::exists(files::symlink_status(path))) continue;
    if (entry.kind == fs::Kind::kLink) {
      files::create_symlink(entry.link_target, path);
    } else if (name == "ptmx") {
      // The kernel's devpts_acquire() looks for pts beside ptmx in the same mount, so a bind mount
      // of ptmx would not work.
      if (mknod(path.c_str(), S_IFCHR, makedev(5, 2)) == 0 && chmod(path.c_str(), 0666) == 0)
        continue;
      TRY(attach(real, fmt::format("/dev/{}", kHostDevices)));
      TRY(hide_real_nodes());
      files::create_symlink(fmt::format("{}/ptmx", kHostDevices), path);
    } else {
      if (entry.kind == fs::Kind::kDirectory) files::create_directory(path);
      if (entry.kind != fs::Kind::kDirectory) TRY(Descriptor::open(path, O_CREAT | O_WRONLY, 0));
      TRY(bind_if_there(covered.get(), name, path));
    }
  }
  return {};
}

struct SysfsPlan {
  // Our tree as this graft shows it.
  std::string ours;
  std::vector<fs::ForeignEntry> entries;
  // The entries that are bind-mounted back.
  std::vector<std::string> bound;

  void add_entries_of(const std::string& directory, const std::vector<fs::ForeignEntry>& found) {
    // These hold devices, which shadow one another; others hold only directories and links.
    const bool holds_devices =
        directory == "sys/devices/virtual/net" || directory == "sys/devices/virtual/misc";
    for (const fs::ForeignEntry& entry : found) {
      const std::string name = name_in(entry);
      if (is_rdma_class(name) || entry.link_target.find("/infiniband") != std::string::npos)
        continue;
      boost::system::error_code absent;
      const bool is_ours =
          files::exists(files::symlink_status(fmt::format("{}/{}", ours, entry.path), absent));
      const bool is_device = holds_devices || hw::parse_pci_address(name);
      // A software device that is plugged later brings a netdev.
      const bool is_shared = entry.kind == fs::Kind::kDirectory &&
                             ((is_ours && !is_device) || entry.path == "sys/devices/virtual/net");
      if (is_ours && !is_shared) continue;
      entries.push_back(entry);
      if (const auto inner = is_shared ? entries_of(entry.path) : std::nullopt) {
        add_entries_of(entry.path, *inner);
      } else if (entry.kind != fs::Kind::kLink) {
        bound.push_back(entry.path);
      }
    }
  }
};

Status cover_sysfs_directory(const std::string& directory, const fs::ViewOptions& options,
                             const std::string& ours) {
  const auto found = entries_of(directory);
  if (!found) return {};
  SysfsPlan plan{ours, {{directory, fs::Kind::kDirectory}}};
  plan.add_entries_of(directory, *found);
  const std::string view = TRY(make_view(options, plan.entries));
  const Descriptor covered = TRY(Descriptor::open('/' + directory, O_PATH));
  TRY(bind(AT_FDCWD, view + '/' + directory, '/' + directory));
  for (const std::string& path : plan.bound)
    TRY(bind_if_there(covered.get(), path.substr(directory.size() + 1), '/' + path));
  return {};
}

Status graft_or_throw(const Descriptor& tree, const fs::ViewOptions& options) {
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
  // MS_SLAVE keeps our mounts from propagating to the parent namespace. If the directory is not a
  // mount point, the root mount is changed instead.
  for (const char* top : {"/sys", "/dev"}) {
    const auto make_slave = [](const char* path) {
      return ::mount(nullptr, path, nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
    };
    if (!make_slave(top) && !make_slave("/"))
      return system_failure(fmt::format("cannot make {} private", top));
  }
  TRY(rebuild_dev(tree, options, TRY(hide_real_devices())));
  const std::string view = TRY(make_view(options, {}));
  for (const std::string_view directory : kCoveredDirectories)
    TRY(cover_sysfs_directory(std::string(directory), options, view));
  return {};
}

}  // namespace

Status graft(const Descriptor& tree, const fs::ViewOptions& options, bool supervised) {
  boost::system::error_code lost;
  const std::string directory = files::current_path(lost).string();
  const mode_t mask = umask(022);
  Status outcome;
  try {
    outcome = graft_or_throw(tree, options);
  } catch (const files::filesystem_error& error) {
    outcome = system_failure(error.path1().string(), error.code().value());
  }
  umask(mask);
  TRY(Status(outcome));
  // The working directory may now be covered, so enter it again by path, if that still exists.
  if (directory.starts_with("/sys/") || (directory + '/').starts_with("/dev/"))
    files::current_path(directory, lost);
  if (!supervised) return {};
  return TRY(Descriptor::open(kGraftRecord, O_WRONLY | O_APPEND))
      .write_all(fmt::format("{}\n", kSupervised));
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
  return !record.empty() && record.front() == "container" ? fs::NetworkView::kContainer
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
  const auto uncover = [](const std::string& path) {
    return umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0
               ? Status()
               : system_failure("cannot unmount " + path);
  };
  // A runtime masks its paths after its hooks have run, so those masks lie on our mounts.
  std::set<std::string> masks;
  for (const std::string& row : split(mountinfo, '\n')) {
    const std::vector<std::string> fields = split(row, ' ');
    if (fields.size() > 4 && fields[4].starts_with("/sys/devices/") &&
        row.find(" - tmpfs ") != std::string::npos &&
        std::find(record.begin(), record.end(), fields[4]) == record.end())
      masks.insert(fields[4]);
  }
  for (const std::string_view directory : kCoveredDirectories) {
    const std::string path = fmt::format("/{}", directory);
    if (device_of(path) == ours) TRY(uncover(path));
  }
  // The container can rewrite the record, so only paths in sysfs count.
  for (const std::string& hidden : record) {
    if (hidden.starts_with("/sys/devices/")) static_cast<void>(uncover(hidden));
  }
  for (const std::string& path : masks) {
    if (device_of(path) == device_of("/sys")) TRY(cover_with_tmpfs(path, MS_RDONLY));
  }
  return uncover("/dev");
}

}  // namespace hcafs::mount
