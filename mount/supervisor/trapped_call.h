#pragma once

#include <linux/seccomp.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "fs/abi/verbs.h"
#include "hw/base/descriptor.h"

namespace hcafs::mount {

// A system call that waits for our answer. Its thread may die at any moment and its id be reused,
// so nothing that was read counts, and nothing is written, unless the call still waits.
class TrappedCall : public fs::VerbsClient {
 public:
  // False if the caller has gone already.
  [[nodiscard]] bool receive(const Descriptor& listener);

  [[nodiscard]] int number() const { return notice_.data.nr; }
  [[nodiscard]] pid_t thread() const { return static_cast<pid_t>(notice_.pid); }
  [[nodiscard]] std::uint64_t argument(std::size_t index) const { return notice_.data.args[index]; }

  Result<std::string> read(std::uint64_t address, std::size_t size) override;
  Status write(std::uint64_t address, std::string_view bytes) override;
  Result<int> add_event_descriptor() override;

  // With no `number`, at the lowest free one.
  [[nodiscard]] Result<int> add_descriptor(const Descriptor& file, bool close_on_exec,
                                           std::optional<int> number) const;
  [[nodiscard]] Result<Descriptor> copy_descriptor(int number) const;

  void answer(const Result<std::int64_t>& outcome) const;
  // Leaves it to the kernel.
  void pass_on() const;

 private:
  [[nodiscard]] Status check_waiting() const;

  int listener_ = -1;
  seccomp_notif notice_{};
};

}  // namespace hcafs::mount
