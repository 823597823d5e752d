#pragma once

#include <chrono>

namespace hcafs::tools {

// Waits for `span`, and returns true at once if the user presses q or Ctrl-D. It reads keys only
// while the process is in the foreground of a terminal that is both its input and its output.
bool wait_for_quit_key(std::chrono::milliseconds span);

}  // namespace hcafs::tools
