#include "mount/graft/mounts.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <boost/filesystem.hpp>
#include <memory>

#include "hw/base/descriptor.h"
#include "hw/base/kernel_abi.h"
#include "mount/graft/graft.h"

namespace hcafs::mount {

namespace files = boost::filesystem;

std::optional<std::vector<fs::ForeignEntry>> entries_of(const std::string& directory) {
  std::vector<fs::ForeignEntry> entries;
  // The listing has each entry's kind, which Boost would ask for again with a stat.
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(('/' + directory).c_str()), closedir);
  // To take a directory for unreadable for want of a descriptor would leave real devices in sight.
  if (!listing && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
    throw files::filesystem_error("list", '/' + directory,
                                  {errno, boost::system::system_category()});
  if (!listing) return std::nullopt;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own.
  while (const dirent* entry = readdir(listing.get())) {
    const std::string name = entry->d_name;
    if (name == "." || name == "..") continue;
    const std::string path = fmt::format("{}/{}", directory, name);
    boost::system::error_code vanished;
    const std::string target =
        entry->d_type == DT_LNK ? files::read_symlink('/' + path, vanished).string() : "";
    const fs::Kind kind = entry->d_type == DT_LNK   ? fs::Kind::kLink
                          : entry->d_type == DT_DIR ? fs::Kind::kDirectory
                                                    : fs::Kind::kAttribute;
    if (!vanished) entries.push_back({path, kind, target});
  }
  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return a.path < b.path; });
  return entries;
}

std::string name_in(const fs::ForeignEntry& entry) {
  return entry.path.substr(entry.path.rfind('/') + 1);
}

bool make_slave(const std::string& path) {
  return ::mount(nullptr, path.c_str(), nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
}

Status bind(int directory, const std::string& from, const std::string& to) {
  const Descriptor clone(open_tree(
      directory, from.c_str(),
      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));
  if (clone && move_mount(clone.get(), "", AT_FDCWD, to.c_str(), MOVE_MOUNT_F_EMPTY_PATH) == 0)
    return {};
  return system_failure("cannot mount on " + to);
}

Status bind_if_there(int directory, const std::string& from, const std::string& to) {
  const Status bound = bind(directory, from, to);
  return bound.code() == ENOENT ? Status() : bound;
}

Status bring_back(int covered, const fs::ForeignEntry& entry) {
  const std::string path = '/' + entry.path;
  if (entry.kind == fs::Kind::kLink) {
    files::create_symlink(entry.link_target, path);
    return {};
  }
  if (entry.kind == fs::Kind::kDirectory) files::create_directory(path);
  if (entry.kind != fs::Kind::kDirectory) TRY(Descriptor::open(path, O_CREAT | O_WRONLY, 0));
  return bind_if_there(covered, name_in(entry), path);
}

Status cover_with_tmpfs(const std::string& path, unsigned long flags) {
  return ::mount("tmpfs", path.c_str(), "tmpfs", flags | MS_NOSUID, "mode=755") == 0
             ? Status()
             : system_failure("cannot mount a tmpfs on " + path);
}

Status uncover(const std::string& path) {
  return umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0
             ? Status()
             : system_failure("cannot unmount " + path);
}

std::optional<dev_t> device_of(const std::string& path) {
  struct statx status {};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, 0, &status) != 0) return std::nullopt;
  return makedev(status.stx_dev_major, status.stx_dev_minor);
}

Result<std::string> make_view(const fs::ViewOptions& options,
                              const std::vector<fs::ForeignEntry>& entries) {
  const std::string views = fmt::format("{}/{}/", kGraftedMount, fs::kViewsName);
  const Descriptor request = TRY(Descriptor::open(views + std::string(fs::kNewViewName), O_RDWR));
  TRY(request.write_all(fs::encode_view(options, entries)));
  return views + TRY(request.read_all().at("the daemon makes no further view"));
}

}  // namespace hcafs::mount
