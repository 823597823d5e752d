#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "hw/base/descriptor.h"

namespace hcafs::mount {

// Takes over every signal, so that the launcher looks like its command to a shell: signals reach
// the command, and the launcher stops when the job should.
class SignalRelay {
 public:
  static Result<SignalRelay> start();

  // It is readable when there is work for `relay`.
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  // Gives the command the state that the launcher was started in.
  void restore() const;
  // Gives the command's status once it has ended.
  [[nodiscard]] std::optional<int> relay(pid_t command);

 private:
  void pass_on_signals(pid_t command);
  void stop_with(pid_t command);

  sigset_t mask_{};
  sighandler_t on_child_ = SIG_DFL;
  Descriptor descriptor_;
  // Whether SIGTSTP, SIGTTIN or SIGTTOU has come since the last SIGCONT.
  bool was_asked_to_stop_ = false;
  pid_t waker_ = -1;
};

}  // namespace hcafs::mount
