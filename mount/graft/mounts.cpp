#include "mount/graft/mounts.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <boost/filesystem.hpp>
#include <memory>

#include "hw/os/descriptor.h"
#include "hw/os/kernel_abi.h"
#include "hw/util/text.h"
#include "mount/graft/graft.h"

namespace hcafs::mount {

namespace files = boost::filesystem;

namespace {

// mountinfo writes a space as \040.
std::string unescape_octal(std::string_view field) {
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    const auto code = field[at] == '\\' ? parse_digits(field.substr(at + 1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[at];
    at += code ? 3U : 0U;
  }
  return text;
}

}  // namespace

std::vector<MountRow> parse_mountinfo(std::string_view text) {
  std::vector<MountRow> rows;
  for (const std::string& line : split(text, '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() > 4 && fields.end() - dash > 1)
      rows.push_back({unescape_octal(fields[3]), unescape_octal(fields[4]), dash[1]});
  }
  return rows;
}

std::optional<std::vector<fs::ForeignEntry>> entries_of(const std::string& directory) {
  std::vector<fs::ForeignEntry> entries;
  // The listing has each entry's kind, which Boost would ask for again with a stat.
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(('/' + directory).c_str()), closedir);
  // Running out of resources must not count as "unreadable", or real devices would stay visible.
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

Status attach_mount(const Descriptor& mount, const std::string& path) {
  if (move_mount(mount.get(), "", AT_FDCWD, path.c_str(), MOVE_MOUNT_F_EMPTY_PATH) == 0) return {};
  return system_failure("cannot mount on " + path);
}

Status bind(int directory, const std::string& from, const std::string& to) {
  const Descriptor clone(open_tree(
      directory, from.c_str(),
      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));
  return clone ? attach_mount(clone, to) : system_failure("cannot mount on " + to);
}

Status bind_if_there(int directory, const std::string& from, const std::string& to) {
  const Status bound = bind(directory, from, to);
  return bound.code() == ENOENT ? Status() : bound;
}

Status make_mount_point(const std::string& path, mode_t type) {
  // Anyone may make the character device 0:0, but only root may make a block device.
  return mknod(path.c_str(), type, 0) == 0 || mknod(path.c_str(), S_IFREG, 0) == 0
             ? Status()
             : system_failure(path);
}

Status bring_back(int covered, const fs::ForeignEntry& entry) {
  const std::string path = '/' + entry.path;
  if (entry.kind == fs::Kind::kLink) {
    files::create_symlink(entry.link_target, path);
    return {};
  }
  if (entry.kind == fs::Kind::kDirectory) {
    files::create_directory(path);
  } else {
    struct statx real {};
    statx(covered, name_in(entry).c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &real);
    TRY(make_mount_point(path, real.stx_mode & S_IFMT));
  }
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

Result<RequestedView> RequestedView::make(const fs::ViewOptions& options,
                                          const std::vector<fs::ForeignEntry>& entries) {
  const std::string views = fmt::format("{}/{}/", kGraftedMount, fs::kViewsName);
  RequestedView view;
  view.request_ = TRY(Descriptor::open(views + std::string(fs::kNewViewName), O_RDWR));
  TRY(view.request_.write_all(fs::encode_view(options, entries)));
  std::string reply(256, '\0');
  const ssize_t size = read(view.request_.get(), reply.data(), reply.size());
  if (size < 0) return system_failure("the daemon makes no further view");
  reply.resize(static_cast<std::size_t>(size));
  view.path_ = views + reply.substr(0, reply.find(' '));
  view.pin_ = views + reply.substr(reply.find(' ') + 1);
  return view;
}

Status RequestedView::pin_at(const std::string& place) const {
  TRY(bind(AT_FDCWD, pin_, place));
  // This read unlinks the pin, and the lookup makes the kernel notice.
  TRY(request_.read_all());
  static_cast<void>(device_of(pin_));
  return {};
}

}  // namespace hcafs::mount
