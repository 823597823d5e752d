#include "mount/graft/sysfs.h"

#include <fcntl.h>
#include <sys/mount.h>

#include <boost/filesystem.hpp>

#include "hw/base/descriptor.h"
#include "hw/base/ids.h"
#include "mount/graft/mounts.h"

namespace hcafs::mount {
namespace {

namespace files = boost::filesystem;

// Nothing can be created in sysfs, so a view of ours is mounted over each of these, and the
// original entries are bind-mounted back on top.
constexpr std::string_view kCoveredDirectories[] = {"sys/class", "sys/bus", "sys/devices",
                                                    "sys/dev/char", "sys/module"};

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

  // By their paths in our tree.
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
    const bool holds_devices = directory == "sys/devices/virtual/net" ||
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
                             ((is_ours && !is_device) || entry.path == "sys/devices/virtual/net");
      if (is_ours && !is_shared) continue;
      entries.push_back(entry);
      if (const auto inner = is_shared ? listing(entry.path) : std::nullopt) {
        add_entries_of(entry.path, *inner);
      } else if (entry.kind != fs::Kind::kLink) {
        bound.push_back(entry.path);
      }
    }
  }
};

}  // namespace

Status cover_sysfs(const std::string& sysfs, const fs::ViewOptions& options) {
  const std::string ours = TRY(make_view(options, {}));
  for (const std::string_view each : kCoveredDirectories) {
    const std::string directory(each);
    SysfsPlan plan{ours, sysfs, {{directory, fs::Kind::kDirectory}}};
    const auto found = plan.listing(directory);
    if (!found) continue;
    plan.add_entries_of(directory, *found);
    const std::string view = TRY(make_view(options, plan.entries));
    const Descriptor covered = TRY(Descriptor::open(in_sysfs(sysfs, directory), O_PATH));
    TRY(bind(AT_FDCWD, fmt::format("{}/{}", view, directory), in_sysfs(sysfs, directory)));
    for (const std::string& path : plan.bound)
      TRY(bind_if_there(covered.get(), path.substr(directory.size() + 1), in_sysfs(sysfs, path)));
  }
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
