#pragma once

#include <linux/seccomp.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "fs/abi/verbs.h"
#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Not an errno: as an answer, it has the kernel run the call.
constexpr int kContinueInKernel = -2;

// A system call that is blocked in a seccomp user notification. Its thread may die at any moment
// and its id be reused, so SECCOMP_IOCTL_NOTIF_ID_VALID is checked after each read of its memory
// and before each write.
//
// The destructor sends the answer, which is EIO if none was given, so no path leaves a caller
// hanging. By then we must have closed our copy of the caller's socket: it could otherwise close
// its own, and find the port id still taken.
class TrappedCall : public fs::VerbsClient {
 public:
  TrappedCall() = default;
  ~TrappedCall() override;

  // False if the caller has gone already. `listener` must outlive this call.
  [[nodiscard]] bool receive(const Descriptor& listener);

  [[nodiscard]] int number() const { return notification_.data.nr; }
  [[nodiscard]] pid_t thread() const { return static_cast<pid_t>(notification_.pid); }
  [[nodiscard]] std::uint64_t argument(std::size_t index) const {
    return notification_.data.args[index];
  }

  Result<std::string> read(std::uint64_t address, std::size_t size) override;
  Status write(std::uint64_t address, std::string_view bytes) override;
  Result<int> add_event_descriptor() override;

  // Installs `file` in the client, as descriptor `number` or else as the lowest free one.
  [[nodiscard]] Result<int> add_descriptor(const Descriptor& file, bool close_on_exec,
                                           std::optional<int> number) const;

  // ESRCH once the caller has died, or a signal has taken it out of the call.
  [[nodiscard]] Status check_waiting() const;
  // A pidfd of the caller's process.
  [[nodiscard]] Descriptor process() const;
  void answer(const Result<std::int64_t>& outcome);
  // Lets the kernel run the call, with SECCOMP_USER_NOTIF_FLAG_CONTINUE.
  void continue_in_kernel();

 private:
  int listener_ = -1;
  seccomp_notif notification_{};
  seccomp_notif_resp response_{.error = -EIO};
};

}  // namespace hcafs::mount
