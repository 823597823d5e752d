#include "mount/graft/other_paths.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <boost/filesystem.hpp>

#include "mount/graft/mounts.h"

namespace hcafs::mount {
namespace {

// On the tmpfs of /dev, so that the rest of /proc/net outlives the daemon.
constexpr const char* kProcLinks = "/dev/.hcafs-proc";

// A user namespace may mount a new proc only while one is mounted with nothing on it
// (mount_too_revealing).
Status keep_uncovered_proc() {
  const std::string hidden = fmt::format("{}/uncovered", kProcLinks);
  boost::filesystem::create_directories(hidden + "/proc");
  TRY(bind(AT_FDCWD, "/proc", hidden + "/proc"));
  return cover_with_tmpfs(hidden, MS_RDONLY);
}

// /proc/net is a link to self/net. Ours leads to a link for each of its files.
Status cover_proc_net() {
  // Before pivot_root, the container's /proc has no entry for us.
  auto entries = entries_of("proc/self/net");
  if (!entries) entries = entries_of("proc/1/net");
  if (!entries) return {};
  const std::string links = fmt::format("{}/net", kProcLinks);
  boost::filesystem::create_directory(links);
  const std::string bonding = fmt::format("{}/proc/net/bonding", kGraftedMount);
  const bool has_bonds = device_of(bonding).has_value();
  if (has_bonds) boost::filesystem::create_symlink(bonding, links + "/bonding");
  for (const fs::ForeignEntry& entry : *entries) {
    const std::string name = name_in(entry);
    if (has_bonds && name == "bonding") continue;
    const std::string ours = fmt::format("{}/proc/net/{}", kGraftedMount, name);
    boost::filesystem::create_symlink(
        name == "dev" || name == "if_inet6" ? ours : "/proc/self/net/" + name,
        fmt::format("{}/{}", links, name));
  }
  boost::filesystem::create_symlink(links, links + "-link");
  return bind(AT_FDCWD, links + "-link", "/proc/net");
}

}  // namespace

Status cover_proc(const GraftOptions& options) {
  const bool has_modules = device_of("/proc/modules").has_value();
  // An outer run has made the links, which lead to whichever mount is grafted.
  if (mkdir(kProcLinks, 0755) == 0) {
    // In a container, a copy would escape the masks.
    if (!options.is_container && (has_modules || options.shows_interfaces()))
      TRY(keep_uncovered_proc());
    if (options.shows_interfaces()) TRY(cover_proc_net());
  }
  return has_modules ? bind_if_there(AT_FDCWD, fmt::format("{}/proc/modules", kGraftedMount),
                                     "/proc/modules")
                     : Status();
}

Status uncover_proc() {
  if (device_of("/proc/modules") == device_of(kGraftedMount)) TRY(uncover("/proc/modules"));
  // The links may be an outer run's, whose /dev comes back.
  struct stat link {};
  return lstat("/proc/net", &link) == 0 && link.st_dev == device_of("/dev") ? uncover("/proc/net")
                                                                            : Status();
}

Status show_syslog(const std::string& path) {
  const boost::filesystem::path file =
      boost::filesystem::weakly_canonical(boost::filesystem::absolute(path));
  if (boost::filesystem::is_directory(file))
    return failure(EISDIR, "--syslog: {} is a folder", path);
  // Otherwise the machine itself could get our file.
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
