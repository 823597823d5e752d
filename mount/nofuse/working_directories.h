#pragma once

#include <map>
#include <optional>

#include "hw/sim/event_loop.h"
#include "mount/nofuse/path_map.h"

namespace hcafs::mount {

// The working directories that lie in our tree. A supervisor cannot change a process's working
// directory, so it keeps these itself, and the kernel's stays where it was.
//
// A new process takes its parent's. No trap reports a fork, so each process is entered at its first
// call, or before its parent changes directory. While no process is in our tree, nothing is kept.
class WorkingDirectories {
 public:
  explicit WorkingDirectories(EventLoop& loop) : loop_(loop) {}
  ~WorkingDirectories() { clear(); }
  WorkingDirectories(const WorkingDirectories&) = delete;
  WorkingDirectories& operator=(const WorkingDirectories&) = delete;

  // Returns nullopt if the kernel's working directory counts.
  std::optional<Place> of(pid_t thread);
  void change(pid_t thread, const std::optional<Place>& place);

 private:
  struct Process {
    std::optional<Place> place;
    // A pidfd, which becomes readable when the process ends.
    Descriptor handle;
  };

  std::optional<Place> of_process(pid_t process);
  [[nodiscard]] std::optional<Place> of_nearest_in_group(pid_t orphan) const;
  // Enters a process and its descendants, unless they are known.
  void enter_family(pid_t process, const std::optional<Place>& place);
  void enter(pid_t process, const std::optional<Place>& place);
  void note_end(pid_t process);
  void forget_ended();
  void clear_if_unused();
  void clear();

  EventLoop& loop_;
  std::map<pid_t, Process> processes_;
};

}  // namespace hcafs::mount
