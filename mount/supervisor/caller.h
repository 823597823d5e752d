#pragma once

#include <linux/seccomp.h>

#include <optional>

#include "fs/abi/client.h"
#include "hw/os/descriptor.h"

namespace hcafs::mount {

// A thread that is blocked in a seccomp user notification, and the system calls that reach into it.
// It may die at any moment and its id be reused, so SECCOMP_IOCTL_NOTIF_ID_VALID is checked after
// each read of its memory and before each write. Any thread may use a copy.
struct Caller {
  int listener = -1;
  seccomp_notif notification{};

  [[nodiscard]] pid_t thread() const { return static_cast<pid_t>(notification.pid); }
  // ESRCH once it has died, or a signal has taken it out of the call.
  [[nodiscard]] Status check_waiting() const;
  void respond(const Result<std::int64_t>& outcome) const;

  // The trapped thread can make the next three functions block.
  [[nodiscard]] Result<std::string> read(std::uint64_t address, std::size_t size) const;
  [[nodiscard]] Status write(std::uint64_t address, std::string bytes) const;
  // Installs `file` as descriptor `number`, or else as the lowest free one.
  [[nodiscard]] Result<int> add_descriptor(const Descriptor& file, bool close_on_exec,
                                           std::optional<int> number) const;
  // The same for a call whose result is the new descriptor. Since Linux 5.14 this answers the call
  // too, which saves waking the caller twice. A later answer is then ignored.
  [[nodiscard]] Result<int> return_descriptor(const Descriptor& file, bool close_on_exec,
                                              std::optional<int> number) const;
};

}  // namespace hcafs::mount
