#pragma once

#include "mount/supervisor/filter.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// A signal can interrupt a trapped call until the supervisor has received it. dash and BusyBox
// catch SIGCHLD without SA_RESTART, and do not expect EINTR from stat(2) or chdir(2). So `[ -f x ]`
// could be false whenever a background job ended. These shells wait with sigsuspend(2), which is
// never restarted, so they lose nothing if their handler gets that flag. Other programs may rely on
// EINTR, and are left alone.

ExtraTrap trap_on_child_handlers();
// Adds SA_RESTART to a shell's rt_sigaction(2), which the kernel is then to carry out.
void restart_calls_of_shell(TrappedCall& call);

}  // namespace hcafs::mount
