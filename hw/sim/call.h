#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <typeindex>
#include <vector>

#include "hw/sim/clock.h"
#include "hw/util/result.h"

namespace hcafs {

// One system call of one process, from its first attempt to its answer.
//
// Nothing here ever sleeps. An operation that has to wait returns `park()`, and is attempted again,
// with the same Call, whenever something may have changed. Parked calls are retried oldest first.
class Call {
 public:
  explicit Call(pid_t pid = 0) : pid_(pid) {}

  // The calling thread's.
  [[nodiscard]] pid_t pid() const { return pid_; }

  // Also asks for an attempt at `retry_at`, if given.
  Error park(std::optional<RealTime> retry_at = std::nullopt) {
    retry_at_ = retry_at;
    return Error::parked();
  }
  [[nodiscard]] std::optional<RealTime> retry_at() const { return retry_at_; }

  // What an operation remembers between attempts: one value of each type, made on first use and
  // destroyed when the call is answered or interrupted.
  template <typename T>
  T& memory() {
    for (const auto& [type, value] : memories_) {
      if (type == typeid(T)) return *static_cast<T*>(value.get());
    }
    return *static_cast<T*>(memories_.emplace_back(typeid(T), std::make_shared<T>()).second.get());
  }
  [[nodiscard]] bool remembers() const { return !memories_.empty(); }

  // False under O_NONBLOCK. A fault makes it wait all the same.
  bool may_block = true;
  // It has changed something, so making it again after EINTR would do that twice.
  bool has_effects = false;
  // A signal waits for the caller, whose handler runs once the call has been answered.
  bool is_interrupted = false;
  // While this write waits, the kernel lets no other write to the file begin.
  bool holds_up_other_writes = false;
  // The daemon reads on behalf of a program, which will get the bytes later.
  bool is_ahead_of_reader = false;
  // Set if the caller is not the mount's owner, whose memory it must not use up.
  std::optional<uid_t> other_user;

 private:
  pid_t pid_;
  std::optional<RealTime> retry_at_;
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> memories_;
};

}  // namespace hcafs
