#include "mount/nofuse/shell_signals.h"

#include <sys/syscall.h>

#include <csignal>

#include "hw/util/bytes.h"

namespace hcafs::mount {

ExtraTrap trap_on_child_handlers() { return {SYS_rt_sigaction, {{0, SIGCHLD, ~0U}}}; }

void restart_calls_of_shell(TrappedCall& call) {
  if (call.argument(1) == 0) return;
  const std::string program = real_link_at(fmt::format("/proc/{}/exe", call.thread()));
  if (!program.ends_with("/dash") && !program.ends_with("/busybox")) return;
  // The flags follow the handler. The C library has made this copy for the one call.
  const std::uint64_t address = call.argument(1) + sizeof(void*);
  if (const TextResult flags = call.read(address, sizeof(unsigned long)))
    static_cast<void>(
        call.write(address, to_bytes(from_bytes<unsigned long>(*flags) | SA_RESTART)));
}

}  // namespace hcafs::mount
