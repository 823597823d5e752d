#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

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

}  // namespace hcafs
