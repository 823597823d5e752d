#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw/os/descriptor.h"

namespace hcafs::fs {

// A directory of a real sysfs, which the daemon keeps open to see names come and go in it.
class RealDirectory {
 public:
  struct Member {
    // A link that is deleted and made again has another inode number.
    std::uint64_t inode = 0;
    bool is_directory = false;
    // Empty unless it is a symlink.
    std::string link_target;
  };

  // Opens what another process has open as descriptor `number`. Returns nullopt if the daemon may
  // not inspect that process, or if the directory is not in sysfs, since reading any other file
  // system could stall the daemon.
  static std::optional<RealDirectory> of(pid_t process, int number);

  // Each network namespace has a sysfs of its own, with a device number of its own.
  [[nodiscard]] std::uint64_t device() const { return device_; }
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::optional<Member> find(const std::string& name) const;

 private:
  RealDirectory(Descriptor directory, std::uint64_t device)
      : directory_(std::move(directory)), device_(device) {}

  Descriptor directory_;
  std::uint64_t device_;
};

}  // namespace hcafs::fs
