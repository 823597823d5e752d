#include "mount/graft/other_paths.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <boost/filesystem.hpp>

#include "fs/net/proc_net.h"
#include "mount/graft/mounts.h"

namespace hcafs::mount {
namespace {

// /proc/net is a symlink, and only another symlink can be mounted on one. That must lead to a place
// inside /proc, or it would dangle wherever /proc is bound without /dev, as in a chroot. This
// directory is always empty, and is kept only for compatibility.
constexpr const char* kNetInProc = "tty/ldisc";
constexpr const char* kNetDirectory = "/proc/tty/ldisc";

// The directory has a link for each of the real files, so that they outlive the daemon.
Status cover_proc_net(std::uint64_t network) {
  // Before pivot_root, the container's /proc has no entry for us.
  auto entries = entries_of("proc/self/net");
  if (!entries) entries = entries_of("proc/1/net");
  if (!entries || !device_of(kNetDirectory)) return {};
  TRY(cover_with_tmpfs(kNetDirectory, 0));
  const std::string ours = fmt::format("{}/proc/net", kGraftedMount);
  const auto target_of = [](std::string_view name) {
    return fmt::format("{}/{}", kNetDirectory, name);
  };
  const bool has_bonds = device_of(ours + "/bonding").has_value();
  if (has_bonds) {
    boost::filesystem::create_directory(target_of("bonding"));
    TRY(bind_if_there(AT_FDCWD, ours + "/bonding", target_of("bonding")));
  }
  for (const fs::ForeignEntry& entry : *entries) {
    const std::string name = name_in(entry);
    if (name == "dev" || name == "if_inet6") {
      TRY(make_mount_point(target_of(name), S_IFREG));
      TRY(bind_if_there(AT_FDCWD,
                        fmt::format("{}/{}{}/{}", ours, fs::kNetworkPrefix, network, name),
                        target_of(name)));
    } else if (!has_bonds || name != "bonding") {
      boost::filesystem::create_symlink("../../self/net/" + name, target_of(name));
    }
  }
  // An outer run has redirected the link already, and nothing can be mounted on its unlinked
  // source.
  if (boost::filesystem::read_symlink("/proc/net") == kNetInProc) return {};
  boost::filesystem::create_symlink(kNetInProc, target_of(".link"));
  TRY(bind(AT_FDCWD, target_of(".link"), "/proc/net"));
  unlink(target_of(".link").c_str());
  return {};
}

}  // namespace

Status cover_proc(const GraftOptions& options) {
  if (options.shows_interfaces()) TRY(cover_proc_net(options.network));
  return device_of("/proc/modules")
             ? bind_if_there(AT_FDCWD, fmt::format("{}/proc/modules", kGraftedMount),
                             "/proc/modules")
             : Status();
}

Status uncover_proc() {
  const auto ours = device_of(kGraftedMount);
  if (device_of("/proc/modules") == ours) TRY(uncover("/proc/modules"));
  if (device_of(fmt::format("{}/dev", kNetDirectory)) != ours) return {};
  TRY(uncover("/proc/net"));
  return uncover(kNetDirectory);
}

std::set<std::string> sysctls_of(const std::vector<std::string>& links) {
  std::set<std::string> directories;
  for (const std::string& link : links) {
    for (const char* group : {"ipv4/conf", "ipv4/neigh", "ipv6/conf", "ipv6/neigh"}) {
      const std::string path = fmt::format("{}{}/{}", kNetworkSysctls, group, link);
      if (device_of(path)) directories.insert(path);
    }
  }
  return directories;
}

Result<std::set<std::string>> hide_sysctls_of(const std::vector<std::string>& links) {
  std::set<std::string> covered = sysctls_of(links);
  for (const std::string& path : covered) TRY(cover_with_tmpfs(path, MS_RDONLY));
  return covered;
}

Status show_var_log() {
  if (!boost::filesystem::is_directory("/var/log")) return {};
  if (!make_slave("/")) return system_failure("--var-log: cannot make / private");
  const std::string folder = boost::filesystem::canonical("/var/log").string();
  std::vector<boost::filesystem::path> inner;
  for (const std::string& name : names_in(folder)) {
    const boost::filesystem::path entry = boost::filesystem::path(folder) / name;
    if (boost::system::error_code ignored; is_directory(entry, ignored)) inner.push_back(entry);
  }
  TRY(cover_with_tmpfs(folder, 0).at("--var-log"));
  // A daemon expects its own folder, whichever user it runs as.
  for (const boost::filesystem::path& each : inner) {
    boost::filesystem::create_directory(each);
    boost::filesystem::permissions(each, boost::filesystem::all_all);
  }
  return show_syslog("/var/log/syslog");
}

Status show_syslog(const std::string& path) {
  const boost::filesystem::path file =
      boost::filesystem::weakly_canonical(boost::filesystem::absolute(path));
  if (boost::filesystem::is_directory(file))
    return failure(EISDIR, "--syslog: {} is a folder", path);
  // Without this, the mount of our file could propagate to the machine's own namespace.
  if (!make_slave("/")) return system_failure("--syslog: cannot make / private");
  const auto create = [&]() -> Status {
    if (!boost::filesystem::exists(file))
      TRY(Descriptor::open(file.string(), O_CREAT | O_WRONLY, 0644));
    return {};
  };
  // Nothing could be created in that folder anyway, so a read-only copy of it loses nothing.
  if (const int code = create().code(); code == EACCES || code == EROFS) {
    const std::string folder = file.parent_path().string();
    const auto entries = entries_of(folder.substr(1));
    const Descriptor covered = TRY(Descriptor::open(folder, O_PATH));
    if (!entries || folder == "/") return system_failure("--syslog: " + path, code);
    TRY(cover_with_tmpfs(folder, 0));
    for (const fs::ForeignEntry& entry : *entries) TRY(bring_back(covered.get(), entry));
    TRY(create());
    ::mount(nullptr, folder.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID,
            nullptr);
  }
  TRY(create().at("--syslog"));
  return bind(AT_FDCWD, fmt::format("{}/syslog", kGraftedMount), file.string());
}

}  // namespace hcafs::mount
