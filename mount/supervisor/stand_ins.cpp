#include "mount/supervisor/stand_ins.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <boost/filesystem.hpp>
#include <string>

#include "mount/graft/graft.h"

namespace hcafs::mount {
namespace {

// What the kernel has cached, so that the serving thread may ask about any file.
bool is_stand_in(const std::string& path) {
  struct statx status {};
  return statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
         S_ISCHR(status.stx_mode) && status.stx_rdev_major == hw::kStandInMajor &&
         status.stx_rdev_minor == hw::kStandInMinor;
}

}  // namespace

void place_stand_ins(hw::Host& host) {
  for (const hw::DevicePtr& device : host.inventory().devices()) {
    const auto number = device->numbers().verbs;
    if (!number) continue;
    const std::string path = fmt::format("/dev/infiniband/uverbs{}", *number);
    const bool must_fail = host.world().gate.faults().will_fail_next_open(device->fault_key());
    // Each step fails for a node that has gone again, and a client then fails to open the device.
    if (must_fail != is_stand_in(path)) continue;
    if (must_fail) {
      // Our own node goes on top. Unmounting the stand-in would cut off those who have it open.
      ::mount((kGraftedMount + path).c_str(), path.c_str(), nullptr, MS_BIND, nullptr);
    } else if (umount2(path.c_str(), MNT_DETACH) != 0) {
      ::mount("/dev/zero", path.c_str(), nullptr, MS_BIND, nullptr);
    }
  }
}

std::optional<hw::DevicePtr> device_behind(hw::Host& host, pid_t thread, int descriptor) {
  const std::string link = fmt::format("/proc/{}/fd/{}", thread, descriptor);
  if (!is_stand_in(link)) return std::nullopt;
  // The mount falls off a node that is removed, and then has no such name even if that is reused.
  boost::system::error_code error;
  const auto number =
      parse_index(boost::filesystem::read_symlink(link, error).filename().string(), "uverbs");
  return number ? host.inventory().verbs_device(*number) : nullptr;
}

}  // namespace hcafs::mount
