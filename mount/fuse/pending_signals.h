#pragma once

#include <sys/types.h>

namespace hcafs::mount {

// Whether a signal that asks a program to end is pending on the thread. FUSE_INTERRUPT also comes
// for SIGCHLD, timers and Go's preemption, and does not say for which. True if /proc cannot tell.
bool is_asked_to_end(pid_t thread);

}  // namespace hcafs::mount
