#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/sim/clock.h"

namespace hcafs::audit {

// Programs that cannot be trusted to end, or to be brief.

// Makes this process the parent of all that its children leave behind, and has SIGINT, SIGTERM and
// SIGHUP end each wait here.
void adopt_descendants();
// The signal that has come; 0 for none.
int interruption();
void end_all_descendants();

// What a program and its descendants hold.
struct Holdings {
  std::size_t descriptors = 0;
  std::size_t threads = 0;
  std::size_t processes = 0;
};

// A program in a process group of its own, which ends with this.
class Child {
 public:
  // More standard output than this is a flood. Of standard error, only the end is kept.
  static constexpr std::size_t kMostOutputBytes = 16 << 20;

  Child() = default;
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Without `keeps_output`, its standard output goes with its standard error.
  Status start(std::vector<std::string> command, bool keeps_output);
  // Takes its output, and that of `other`, until it ends, floods, or the time is up.
  void wait(Duration longest, Child* other = nullptr);

  // Counts over the processes of the program's session.
  [[nodiscard]] Holdings holdings() const;

  // As from waitpid; nothing while it runs.
  std::optional<int> status;
  std::string output;
  std::string errors;
  [[nodiscard]] bool has_flooded() const { return output.size() > kMostOutputBytes; }

 private:
  // False if there was nothing to read.
  bool take_output();

  pid_t pid_ = 0;
  Descriptor process_;
  Descriptor out_;
  Descriptor err_;
};

}  // namespace hcafs::audit
