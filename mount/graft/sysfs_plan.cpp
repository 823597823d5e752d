#include "mount/graft/sysfs_plan.h"

#include <boost/filesystem.hpp>

#include "hw/util/ids.h"
#include "mount/graft/mounts.h"

namespace hcafs::mount {
namespace {

namespace files = boost::filesystem;

constexpr std::string_view kLinkClass = "sys/class/net";

bool is_rdma_class(std::string_view name) { return name.starts_with("infiniband"); }

// Returns false if the directory cannot be read.
bool add_entries_of(SysfsPlan& plan, const std::string& directory) {
  auto found = entries_of(in_sysfs(plan.sysfs, directory).substr(1));
  if (!found) return false;
  // These hold devices or modules, which shadow one another; others hold only directories and
  // links.
  const bool holds_devices = directory == kVirtualLinks ||
                             directory == "sys/devices/virtual/misc" || directory == "sys/module";
  const std::vector<std::string> own_names = plan.own_names(directory);
  for (fs::ForeignEntry& entry : *found) {
    const std::string name = name_in(entry);
    entry.path = fmt::format("{}/{}", directory, name);
    if (is_rdma_class(name) || entry.link_target.find("/infiniband") != std::string::npos) continue;
    const bool is_ours = std::binary_search(own_names.begin(), own_names.end(), name);
    const bool is_device = holds_devices || hw::parse_pci_address(name);
    // A software device that is plugged later brings a netdev.
    const bool is_shared = entry.kind == fs::Kind::kDirectory &&
                           ((is_ours && !is_device) || entry.path == kVirtualLinks);
    if (is_ours && !is_shared) continue;
    plan.entries.push_back(entry);
    if (entry.path == kLinkClass || entry.path == kVirtualLinks) {
      plan.links = plan.open_links(in_sysfs(plan.sysfs, entry.path));
      if (plan.links) plan.entries.back().links_descriptor = plan.links.get();
    }
    if ((!is_shared || !add_entries_of(plan, entry.path)) && entry.kind != fs::Kind::kLink)
      plan.bound.push_back(entry.path);
  }
  return true;
}

}  // namespace

std::string real_links_path() { return fmt::format("sys/devices/virtual/{}", fs::kRealLinks); }

std::string in_sysfs(const std::string& sysfs, std::string_view path) {
  return sysfs + std::string(path.substr(std::string_view("sys").size()));
}

bool SysfsPlan::add(const std::string& directory) {
  entries.push_back({directory, fs::Kind::kDirectory});
  return add_entries_of(*this, directory);
}

std::set<std::string> real_device_directories() {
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
  return directories;
}

}  // namespace hcafs::mount
