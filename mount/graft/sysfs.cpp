#include "mount/graft/sysfs.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <boost/filesystem.hpp>

#include "hw/os/descriptor.h"
#include "hw/os/kernel_abi.h"
#include "hw/util/ids.h"
#include "mount/graft/graft.h"
#include "mount/graft/mounts.h"

namespace hcafs::mount {
namespace {

namespace files = boost::filesystem;

// Nothing can be created in sysfs, so a view of ours is mounted over each of these, and the
// original entries are bind-mounted back on top.
constexpr std::string_view kCoveredDirectories[] = {"sys/class", "sys/bus", "sys/devices",
                                                    "sys/dev/char", "sys/module"};

constexpr std::string_view kLinkClass = "sys/class/net";
constexpr std::string_view kVirtualLinks = "sys/devices/virtual/net";
// Where a view is pinned. It lies in the view, so that a recursive bind mount takes it along.
constexpr std::string_view kPinName = ".view";

bool is_rdma_class(std::string_view name) { return name.starts_with("infiniband"); }

// Where "sys/class" is in the sysfs that is mounted at `sysfs`.
std::string in_sysfs(const std::string& sysfs, std::string_view path) {
  return sysfs + std::string(path.substr(std::string_view("sys").size()));
}

struct SysfsPlan {
  // Our tree as this graft shows it.
  std::string ours;
  std::string sysfs;
  std::vector<fs::ForeignEntry> entries;
  // The entries that are bind-mounted back.
  std::vector<std::string> bound;
  // The real directory of network links, if this part of sysfs has one. It is a copy of the mount,
  // so that the daemon, which keeps it open, does not keep the original from being unmounted.
  Descriptor links;

  // Lists a directory of the real sysfs. Each entry gets the path that it has in our tree.
  [[nodiscard]] std::optional<std::vector<fs::ForeignEntry>> listing(
      const std::string& directory) const {
    auto found = entries_of(in_sysfs(sysfs, directory).substr(1));
    if (!found) return std::nullopt;
    for (fs::ForeignEntry& entry : *found) entry.path = directory + '/' + name_in(entry);
    return found;
  }

  void add_entries_of(const std::string& directory, const std::vector<fs::ForeignEntry>& found) {
    // These hold devices or modules, which shadow one another; others hold only directories and
    // links.
    const bool holds_devices = directory == kVirtualLinks ||
                               directory == "sys/devices/virtual/misc" || directory == "sys/module";
    // One listing, since each lookup would be a request to the daemon.
    const std::vector<std::string> own_names = names_in(ours + '/' + directory);
    for (const fs::ForeignEntry& entry : found) {
      const std::string name = name_in(entry);
      if (is_rdma_class(name) || entry.link_target.find("/infiniband") != std::string::npos)
        continue;
      const bool is_ours = std::binary_search(own_names.begin(), own_names.end(), name);
      const bool is_device = holds_devices || hw::parse_pci_address(name);
      // A software device that is plugged later brings a netdev.
      const bool is_shared = entry.kind == fs::Kind::kDirectory &&
                             ((is_ours && !is_device) || entry.path == kVirtualLinks);
      if (is_ours && !is_shared) continue;
      entries.push_back(entry);
      if (entry.path == kLinkClass || entry.path == kVirtualLinks) {
        links = Descriptor(open_tree(AT_FDCWD, in_sysfs(sysfs, entry.path).c_str(),
                                     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
        if (links) entries.back().links_descriptor = links.get();
      }
      if (const auto inner = is_shared ? listing(entry.path) : std::nullopt) {
        add_entries_of(entry.path, *inner);
      } else if (entry.kind != fs::Kind::kLink) {
        bound.push_back(entry.path);
      }
    }
  }

  // Mounts the view on `directory`, and the real entries on the view.
  Status carry_out(const std::string& directory, const fs::ViewOptions& options) {
    const std::string pin = fmt::format("{}/{}", directory, kPinName);
    const std::string real_links = fmt::format("sys/devices/virtual/{}", fs::kRealLinks);
    const bool has_real_links = links && kVirtualLinks.starts_with(directory);
    entries.push_back({pin});
    if (has_real_links) entries.push_back({real_links, fs::Kind::kDirectory});
    const RequestedView view = TRY(RequestedView::make(options, entries));
    const Descriptor covered = TRY(Descriptor::open(in_sysfs(sysfs, directory), O_PATH));
    const auto mount_back = [&](std::string_view from, const std::string& to) {
      const Status mounted = bind_if_there(
          covered.get(), std::string(from.substr(directory.size() + 1)), in_sysfs(sysfs, to));
      // A link that was deleted and made again just now is a symlink in the view.
      return !mounted && files::is_symlink(in_sysfs(sysfs, to)) ? Status() : mounted;
    };
    TRY(bind(AT_FDCWD, fmt::format("{}/{}", view.path(), directory), in_sysfs(sysfs, directory)));
    TRY(view.pin_at(in_sysfs(sysfs, pin)));
    for (const std::string& path : bound) TRY(mount_back(path, path));
    return has_real_links ? mount_back(kVirtualLinks, real_links) : Status();
  }
};

}  // namespace

Status cover_sysfs(const std::string& sysfs, const fs::ViewOptions& options) {
  const RequestedView ours = TRY(RequestedView::make(options, {}));
  for (const std::string_view each : kCoveredDirectories) {
    const std::string directory(each);
    SysfsPlan plan{ours.path(), sysfs, {{directory, fs::Kind::kDirectory}}};
    const auto found = plan.listing(directory);
    if (!found) continue;
    plan.add_entries_of(directory, *found);
    TRY(plan.carry_out(directory, options));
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

// A real device is also reached through its PCI function.
Result<std::set<std::string>> hide_real_devices() {
  std::set<std::string> directories;
  for (const fs::ForeignEntry& kind : entries_if_any("sys/class")) {
    if (!is_rdma_class(name_in(kind))) continue;
    for (const fs::ForeignEntry& member : entries_if_any(kind.path)) {
      boost::system::error_code error;
      const files::path parent = files::canonical('/' + member.path, error).parent_path();
      if (!error && member.kind == fs::Kind::kLink && is_rdma_class(parent.filename().string()))
        directories.insert(parent.string());
    }
  }
  for (const std::string& directory : directories) TRY(cover_with_tmpfs(directory, MS_RDONLY));
  return directories;
}

}  // namespace hcafs::mount
