#include "mount/nofuse/file_status.h"

#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <climits>

#include "hw/os/process.h"
#include "hw/util/bytes.h"
#include "mount/supervisor/rights.h"

namespace hcafs::mount {

Result<struct stat> status_of(const fs::Vfs& vfs, const Place& place) {
  struct stat status {};
  if (!place.dentry) {
    if (lstat(place.real_path().c_str(), &status) != 0) return Error{errno, {}};
    return status;
  }
  if (const fs::Stream* stream = place.dentry->stream(); stream != nullptr && stream->stand_in)
    return status_of_stand_in();
  status = vfs.stat(*place.dentry);
  status.st_dev = kServedDevice;
  return status;
}

Result<struct stat> status_of_stand_in() {
  struct stat status {};
  if (stat("/dev/zero", &status) != 0) return Error{errno, {}};
  return status;
}

std::string as_statx(const struct stat& status) {
  const auto stamp = [](const timespec& time) {
    return statx_timestamp{.tv_sec = time.tv_sec,
                           .tv_nsec = static_cast<std::uint32_t>(time.tv_nsec)};
  };
  struct statx all {};
  all.stx_mask = STATX_BASIC_STATS;
  all.stx_blksize = static_cast<std::uint32_t>(status.st_blksize);
  all.stx_nlink = static_cast<std::uint32_t>(status.st_nlink);
  all.stx_uid = status.st_uid;
  all.stx_gid = status.st_gid;
  all.stx_mode = static_cast<std::uint16_t>(status.st_mode);
  all.stx_ino = status.st_ino;
  all.stx_size = static_cast<std::uint64_t>(status.st_size);
  all.stx_blocks = static_cast<std::uint64_t>(status.st_blocks);
  all.stx_atime = stamp(status.st_atim);
  all.stx_ctime = stamp(status.st_ctim);
  all.stx_mtime = stamp(status.st_mtim);
  all.stx_rdev_major = major(status.st_rdev);
  all.stx_rdev_minor = minor(status.st_rdev);
  all.stx_dev_major = major(status.st_dev);
  all.stx_dev_minor = minor(status.st_dev);
  return to_bytes(all);
}

// Our files claim to be on FUSE here too, so that programs treat both ways alike. tail(1), for one,
// then polls a file and does not wait for inotify.
TextResult file_system_of(const Place& place) {
  struct statfs status {};
  if (!place.dentry) {
    if (statfs(place.real_path().c_str(), &status) != 0) return Error{errno, {}};
    return to_bytes(status);
  }
  status.f_type = FUSE_SUPER_MAGIC;
  status.f_bsize = status.f_frsize = fs::kPageSize;
  status.f_namelen = NAME_MAX;
  return to_bytes(status);
}

Status check_access(const struct stat& status, pid_t thread, int wanted) {
  const auto bits = static_cast<mode_t>(wanted);
  const auto allows = [&](unsigned shift) { return (status.st_mode >> shift & bits) == bits; };
  constexpr unsigned kOwnerShift = 6;
  if (allows(0) || (allows(kOwnerShift) && user_of(thread) == status.st_uid)) return {};
  const bool may_override = (wanted & X_OK) == 0 && has_capability(thread, CAP_DAC_OVERRIDE);
  return may_override ? Status() : Error{EACCES, {}};
}

Status check_may_act_for(pid_t thread) {
  static const std::optional<Rights> own = Rights::of(getpid());
  const std::optional<Rights> rights = Rights::of(thread);
  return own && rights && rights->user == own->user &&
                 rights->user_namespace == own->user_namespace &&
                 (own->capabilities & ~rights->capabilities) == 0
             ? Status()
             : Error{EACCES, {}};
}

}  // namespace hcafs::mount
