#include "mount/launch/mount_point.h"

#include <sys/mount.h>
#include <sys/statfs.h>

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>

#include "hw/os/descriptor.h"
#include "hw/os/process.h"
#include "hw/util/text.h"
#include "mount/fuse/session.h"
#include "mount/graft/mounts.h"

namespace hcafs::mount {
namespace {

// After the daemon dies, stat(2) may still succeed from the attribute cache, but statfs(2) fails.
bool is_dead(const std::string& directory) {
  struct statfs status {};
  return statfs(directory.c_str(), &status) != 0 && (errno == ENOTCONN || errno == ECONNABORTED);
}

Status detach(const std::string& directory) {
  if (umount2(directory.c_str(), MNT_FORCE | MNT_DETACH | UMOUNT_NOFOLLOW) == 0) return {};
  if (errno != EPERM) return system_failure("cannot unmount " + directory);
  if (umount2(directory.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) return {};
  const auto finished = run_to_end("fusermount3", {"fusermount3", "-uz", directory});
  if (!finished)
    return system_failure("cannot run fusermount3 (from the package fuse3)", finished.code());
  if (finished->status == 0) return {};
  return failure(EPERM, "cannot unmount {}: run this as the user who mounted it", directory);
}

// Resolves symlinks, even if a disconnected FUSE mount is on it.
Result<std::string> absolute_directory(const std::string& directory) {
  namespace host = boost::filesystem;
  if (directory.empty()) return invalid("the folder's name is empty");
  boost::system::error_code error;
  host::path path = host::canonical(directory, error);
  if (!error) return path.string();
  path = host::absolute(directory).lexically_normal().remove_trailing_separator();
  if (path.filename_is_dot()) path = path.parent_path();
  const host::path target = host::read_symlink(path, error);
  if (!error) path = host::absolute(target, path.parent_path()).remove_trailing_separator();
  const host::path parent = host::canonical(path.parent_path(), error);
  return (error ? path : parent / path.filename()).string();
}

// The type of the topmost mount on exactly that absolute path.
std::optional<std::string> mount_type_at(const std::string& directory) {
  std::optional<std::string> type;
  const auto table = read_file("/proc/self/mountinfo");
  for (const MountRow& row : parse_mountinfo(table ? *table : "")) {
    if (row.path == directory) type = row.type;
  }
  return type;
}

}  // namespace

Result<std::string> prepare_mount_point(const std::string& directory) {
  namespace host = boost::filesystem;
  std::string path = TRY(absolute_directory(directory));
  while (mount_type_at(path) == kFilesystemType) {
    if (!is_dead(path))
      return failure(EBUSY, "{0} is mounted already: use another folder, or run hcafs unmount {0}",
                     path);
    TRY(detach(path));
  }
  boost::system::error_code error;
  const host::file_status status = host::status(path, error);
  if (status.type() == host::file_not_found)
    return failure(ENOENT, "the mount point {0} does not exist: make it with mkdir -p {0}", path);
  if (error) return system_failure(path, error.value());
  if (!host::is_directory(status))
    return failure(ENOTDIR, "the mount point {} is not a folder: name an empty folder", path);
  if (!host::is_empty(path, error)) {
    if (error) return system_failure(path, error.value());
    return failure(
        ENOTEMPTY,
        "the mount point {} is not empty, and a mount would hide its files: name an empty folder",
        path);
  }
  return path;
}

Status unmount(const std::string& directory) {
  const std::string path = TRY(absolute_directory(directory));
  if (mount_type_at(path) != kFilesystemType)
    return failure(ENOENT, "{} is not an hcafs mount", path);
  return detach(path);
}

}  // namespace hcafs::mount
