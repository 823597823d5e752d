#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hw/base/result.h"

namespace hcafs {

// Processes of the real machine.

// The pointers that exec and posix_spawn take, into `words`.
std::vector<char*> argv_of(std::vector<std::string>& words);

// Lists the file descriptors that this process has open.
std::vector<int> open_descriptors();
// Maps a thread id to its process id (Tgid). The kernel reports threads, but users know processes.
pid_t process_of(pid_t thread);
// Returns the thread's effective UID, or nullopt if it has exited.
std::optional<uid_t> user_of(pid_t thread);
// Whether a signal that the thread does not block is pending, for it or for its process.
bool has_pending_signal(pid_t thread);

// Whether it is among the thread's effective ones, in whatever user namespace that is.
bool has_capability(pid_t thread, int capability);

// Fails if /proc shows other process ids than ours.
Status check_own_proc();

struct ReadBuffer {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

// These two need the right to trace the thread, which must be held in a call that we have yet to
// answer. The arguments of its read(2). EAGAIN while it runs.
Result<ReadBuffer> buffer_being_read(pid_t thread);
Status write_to_process(pid_t thread, std::uint64_t address, std::string bytes);

}  // namespace hcafs
