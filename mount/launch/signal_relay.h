#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "hw/os/descriptor.h"

namespace hcafs::mount {

// `hcafs run` is three processes. The launcher is the one that the user started. Its child, the
// server, serves the mount and is the parent of the command. The launcher looks like the command to
// a shell, and ends with it. The server goes on until the command's last descendant has ended.

// Takes over every signal in the launcher: signals reach the command, and the launcher stops when
// the job should. The server inherits it with every signal blocked.
class SignalRelay {
 public:
  static Result<SignalRelay> start();

  // A signalfd for all signals. Each process that reads it gets its own.
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  // Gives the command the state that the launcher was started in.
  void restore() const;

  // Runs in the launcher, and returns the status that it is to end with. The server sends integers
  // through `reports`: first the command's id, and then its wait status whenever it stops. If the
  // server outlives the command, it sends the final status too. Otherwise it ends with that status.
  int relay(pid_t server, const Descriptor& reports);

 private:
  void pass_on_signals();
  void stop_with_command();

  sigset_t mask_{};
  sighandler_t on_child_ = SIG_DFL;
  Descriptor descriptor_;
  pid_t command_ = 0;
  // Whether SIGTSTP, SIGTTIN or SIGTTOU has come since the last SIGCONT.
  bool was_asked_to_stop_ = false;
  pid_t waker_ = -1;
};

}  // namespace hcafs::mount
