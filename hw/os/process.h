#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/util/result.h"

namespace hcafs {

// Processes of the real machine.

// The pointers that exec and posix_spawn take, into `words`.
std::vector<char*> argv_of(std::vector<std::string>& words);

struct Finished {
  // The wait status, as waitpid(2) reports it.
  int status = 0;
  // What the program wrote to the captured descriptor, rewound to offset 0.
  Descriptor output;
};
// Runs a program, which is looked for in PATH, and waits for it. `words` begin with its name.
Result<Finished> run_to_end(const std::string& program, std::vector<std::string> words,
                            std::optional<int> captured = std::nullopt);

// A pidfd, and a copy of one of that process's descriptors. Each sets errno if it fails.
Descriptor open_process(pid_t process);
Descriptor copy_descriptor(const Descriptor& process, int number);

// A pidfd that reaches the thread's descriptors. Since Linux 6.9 it does so even after the main
// thread has exited.
Descriptor open_thread(pid_t thread);

// Closes every descriptor from `first` up, except `kept`, which must be sorted. It makes only raw
// system calls, so a child of a process with threads may call it.
void close_all_but(std::span<const int> kept, int first = 0);

// The inode number that identifies one of the thread's namespaces, such as "net". It is 0 if the
// thread has exited, or if the caller may not inspect it.
std::uint64_t namespace_of(pid_t thread, std::string_view kind);
// The id of the thread's process, as the process itself sees it in its own PID namespace.
pid_t own_id_of(pid_t thread);

// Lists the file descriptors that this process has open.
std::vector<int> open_descriptors();
// The entry of a thread's descriptor in /proc.
std::string descriptor_path(pid_t thread, int number);
// Maps a thread id to its process id (Tgid). The kernel reports threads, but users know processes.
pid_t process_of(pid_t thread);
mode_t umask_of(pid_t thread);
// Returns 0 if the process has exited.
pid_t parent_of(pid_t process);
std::vector<pid_t> children_of(pid_t process);
// Returns the thread's effective UID, or nullopt if it has exited.
std::optional<uid_t> user_of(pid_t thread);
// Whether a signal that the thread does not block is pending, for it or for its process.
bool has_pending_signal(pid_t thread);
// Whether SIGKILL, SIGINT, SIGTERM, SIGHUP or SIGQUIT is pending; true if /proc cannot tell.
// FUSE_INTERRUPT also comes for SIGCHLD, timers and Go's preemption, and does not name the signal.
bool is_asked_to_end(pid_t thread);

// Whether the capability is effective for the thread, in the thread's own user namespace.
bool has_capability(pid_t thread, int capability);

// Whether the capability is in the thread's bounding set, so that exec can grant it.
bool may_gain_capability(pid_t thread, int capability);
// The thread's effective capabilities, a bit for each.
std::uint64_t capabilities_of(pid_t thread);

// Fails if /proc belongs to a different PID namespace than the calling process.
Status check_own_proc();

}  // namespace hcafs
