#include "fs/root/real_directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <climits>

#include "hw/os/process.h"
#include "hw/util/text.h"

namespace hcafs::fs {
namespace {

// This takes only what the kernel has cached, so it sends no request to a FUSE daemon.
std::optional<struct statx> cached_status(const Descriptor& directory, const std::string& name) {
  struct statx status {};
  const bool exists =
      statx(directory.get(), name.c_str(), AT_STATX_DONT_SYNC | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH,
            STATX_TYPE | STATX_INO, &status) == 0;
  return exists ? std::optional(status) : std::nullopt;
}

std::uint64_t device_in(const struct statx& status) {
  return makedev(status.stx_dev_major, status.stx_dev_minor);
}

}  // namespace

std::optional<RealDirectory> RealDirectory::of(pid_t process, int number) {
  auto directory = Descriptor::open(descriptor_path(process, number), O_PATH);
  const TextResult mounts = read_file(fmt::format("/proc/{}/mountinfo", process));
  const auto status = directory ? cached_status(*directory, "") : std::nullopt;
  if (!status || !mounts) return std::nullopt;
  const std::string device = fmt::format(" {}:{} ", status->stx_dev_major, status->stx_dev_minor);
  const std::vector<std::string> lines = split(*mounts, '\n');
  const bool is_sysfs = std::any_of(lines.begin(), lines.end(), [&](const std::string& line) {
    return line.find(device) < line.find('/') && line.find(" - sysfs ") != std::string::npos;
  });
  if (!is_sysfs) return std::nullopt;
  return RealDirectory(std::move(directory).take(), device_in(*status));
}

std::vector<std::string> RealDirectory::names() const {
  return names_in(fmt::format("/proc/self/fd/{}", directory_.get()));
}

std::optional<RealDirectory::Member> RealDirectory::find(const std::string& name) const {
  const auto status = cached_status(directory_, name);
  if (!status || device_in(*status) != device_) return std::nullopt;
  std::array<char, PATH_MAX> target{};
  if (S_ISLNK(status->stx_mode) &&
      readlinkat(directory_.get(), name.c_str(), target.data(), target.size() - 1) < 0)
    return std::nullopt;
  return Member{status->stx_ino, S_ISDIR(status->stx_mode), target.data()};
}

}  // namespace hcafs::fs
