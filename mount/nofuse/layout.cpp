#include "mount/nofuse/layout.h"

#include <fcntl.h>

#include <boost/filesystem.hpp>

#include "fs/net/proc_net.h"
#include "mount/graft/other_paths.h"
#include "mount/graft/sysfs_plan.h"

namespace hcafs::mount {
namespace {

// Asks for a view as a graft does, and returns its root.
Result<fs::DentryPtr> view_with(fs::Vfs& vfs, const fs::ViewOptions& options,
                                const std::vector<fs::ForeignEntry>& entries) {
  const fs::DentryPtr views = TRY(fs::resolve(vfs.root(), fs::kViewsName));
  Call call(getpid());
  const auto request = TRY(TRY(fs::resolve(views, fs::kNewViewName))->stream()->open(call, O_RDWR));
  TRY(request->write(call, fs::encode_view(options, entries)));
  return fs::resolve(views, split(TRY(request->read(call, 0, fs::kPageSize)), ' ').front());
}

std::vector<std::string> names_below(const fs::DentryPtr& root, const std::string& path) {
  std::vector<std::string> names;
  const Result<fs::DentryPtr> found = fs::resolve(root, path);
  if (!found || (*found)->directory() == nullptr) return names;
  for (fs::Entry& entry : (*found)->directory()->list()) {
    if ((*found)->directory()->shows(entry, root->view)) names.push_back(std::move(entry.name));
  }
  std::ranges::sort(names);
  return names;
}

Status lay_out_sysfs(PathMap& map, fs::Vfs& vfs, const fs::ViewOptions& options) {
  const fs::DentryPtr ours = TRY(view_with(vfs, options, {}));
  for (const std::string_view each : kCoveredDirectories) {
    const std::string directory(each);
    SysfsPlan plan{.sysfs = "/sys",
                   .own_names = [&](const std::string& path) { return names_below(ours, path); },
                   .open_links =
                       [](const std::string& path) {
                         return Descriptor(open(path.c_str(), O_PATH | O_CLOEXEC));
                       }};
    plan.add(directory);
    map.show('/' + directory,
             TRY(fs::resolve(TRY(view_with(vfs, options, plan.entries)), directory)));
    for (const std::string& path : plan.bound) map.show_real('/' + path, '/' + path);
  }
  map.show_real('/' + real_links_path(), fmt::format("/{}", kVirtualLinks));
  for (const std::string& directory : real_device_directories()) map.hide(directory);
  return {};
}

Status lay_out_proc(PathMap& map, const fs::DentryPtr& root, const GraftOptions& options) {
  const fs::DentryPtr proc = TRY(fs::resolve(root, "proc"));
  if (access("/proc/modules", F_OK) == 0) map.show("/proc/modules", proc, "modules");
  for (const std::string& directory : sysctls_of(options.clashes.names())) map.hide(directory);
  if (!options.shows_interfaces()) return {};
  const fs::DentryPtr net = TRY(fs::resolve(proc, "net"));
  const fs::DentryPtr tables =
      TRY(fs::resolve(net, fmt::format("{}{}", fs::kNetworkPrefix, options.network)));
  for (const std::string name : {"dev", "if_inet6"}) map.show("/proc/net/" + name, tables, name);
  if (fs::child_of(net, "bonding")) {
    map.show("/proc/net/bonding", net, "bonding");
    map.add_to_listings_of("/proc/net");
  }
  return {};
}

Status lay_out_or_throw(PathMap& map, fs::Vfs& vfs, const GraftOptions& options) {
  const fs::DentryPtr& root = vfs.root();
  map.show(kGraftedMount, root);
  const fs::DentryPtr dev = TRY(fs::resolve(TRY(view_with(vfs, options.view, {})), "dev"));
  std::vector<std::string> nodes = names_below(root, "dev");
  nodes.insert(nodes.end(), std::begin(kOurDeviceDirectories), std::end(kOurDeviceDirectories));
  for (const std::string& name : nodes) {
    if (name != "kmsg" || options.surfaces.log) map.show("/dev/" + name, dev, name);
  }
  map.add_to_listings_of("/dev");
  if (const std::optional<std::string>& path = options.surfaces.syslog) {
    if (boost::filesystem::is_directory(*path))
      return failure(EISDIR, "--syslog: {} is a folder", *path);
    const boost::filesystem::path file = boost::filesystem::absolute(*path);
    for (const auto& spelling : {file.lexically_normal(), weakly_canonical(file)})
      map.show(spelling.string(), root, "syslog");
  }
  if (options.surfaces.has_var_log) map.show("/var/log/syslog", root, "syslog");
  TRY(lay_out_sysfs(map, vfs, options.view));
  return lay_out_proc(map, root, options);
}

}  // namespace

Status lay_out_graft(PathMap& map, fs::Vfs& vfs, const GraftOptions& options) {
  try {
    return lay_out_or_throw(map, vfs, options);
  } catch (const boost::filesystem::filesystem_error& error) {
    return system_failure(error.path1().string(), error.code().value());
  }
}

}  // namespace hcafs::mount
