#pragma once

#include <sys/types.h>

#include <optional>

#include "hw/os/descriptor.h"
#include "hw/sim/event_loop.h"

namespace hcafs::mount {

// The server's side of SignalRelay. It reaps the command and every orphan among its descendants,
// and tells the launcher what becomes of the command.
class Descendants {
 public:
  Descendants(Descriptor reports, int signals, pid_t command);

  // Calls `on_change` once the command has ended, and again as its descendants do.
  void watch(EventLoop& loop, std::function<void()> on_change);
  // Reaps those that have ended. With `waits`, it returns only once the command has.
  void reap(bool waits);

  // The command's wait status, once it has ended.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  // Whether the server is done: no process is left, or it was asked to end after the command had.
  [[nodiscard]] bool are_gone() const { return are_gone_; }
  // Lets the launcher end with `wait_status`, and lets go of the user's terminal and pipes.
  void release_launcher(EventLoop& loop, int wait_status, const Descriptor& nothing);
  [[nodiscard]] bool has_launcher() const { return static_cast<bool>(reports_); }

 private:
  void report(int value) const;

  Descriptor reports_;
  int signals_;
  pid_t command_;
  std::optional<int> status_;
  bool are_gone_ = false;
};

}  // namespace hcafs::mount
