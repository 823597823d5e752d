#include "mount/supervisor/deputy.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "hw/os/process.h"

namespace hcafs::mount {
namespace {

// Everything from here to `serve_errand` runs in the deputy, and makes only raw system calls.

// Makes those of `wanted` effective that the process is permitted to have.
bool set_effective(std::uint64_t wanted) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[2] = {};
  if (syscall(SYS_capget, &header, sets) != 0) return false;
  sets[0].effective = sets[0].permitted & static_cast<std::uint32_t>(wanted);
  sets[1].effective = sets[1].permitted & static_cast<std::uint32_t>(wanted >> 32);
  return syscall(SYS_capset, &header, sets) == 0;
}

// The user matters because the owner of a user namespace has every capability in it. A daemon
// without root cannot take on another user, but such a client is in a user namespace of its own.
bool take_on(const Rights& rights, int users) {
  if (syscall(SYS_setresuid, -1, rights.user, -1) != 0 && users < 0) return false;
  if (users >= 0 && (!set_effective(~0ULL) || syscall(SYS_setns, users, CLONE_NEWUSER) != 0))
    return false;
  return set_effective(rights.capabilities);
}

// `users` is -1 if the client is in the daemon's user namespace.
bool serve_errand(const Errand& errand, int client, int users) {
  // The client must not be able to trace this copy of the daemon.
  syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
  const int first_unused = errand.borrowed.empty() ? 0 : errand.borrowed.back() + 1;
  std::array kept{errand.socket, client, users};
  std::array sorted = kept;
  std::sort(sorted.begin(), sorted.end());
  close_all_but(sorted);
  for (int& each : kept) {
    if (each < 0 || each >= first_unused) continue;
    const int former = each;
    each = static_cast<int>(syscall(SYS_fcntl, former, F_DUPFD, first_unused));
    if (each < 0) return false;
    syscall(SYS_close, former);
  }
  for (const int number : errand.borrowed) {
    const long copy = syscall(SYS_pidfd_getfd, kept[1], number, 0);
    if (copy < 0 || copy == number) continue;
    syscall(SYS_dup3, copy, number, 0);
    syscall(SYS_close, copy);
  }
  return take_on(errand.rights, kept[2]) && errand.act(kept[0]) >= 0;
}

class Deputy {
 public:
  Deputy() = default;
  Deputy(const Deputy&) = delete;
  Deputy& operator=(const Deputy&) = delete;
  ~Deputy() {
    if (!handle_) return;
    kill(process_, SIGKILL);
    reap(0);
  }

  [[nodiscard]] bool has_started() const { return loop_ != nullptr; }

  Status start(const Errand& errand, EventLoop& loop, Parking& parking) {
    Descriptor users;
    if (errand.rights.user_namespace != namespace_of(getpid(), "user")) {
      users = Descriptor(open(fmt::format("/proc/{}/ns/user", errand.rights.thread).c_str(),
                              O_RDONLY | O_CLOEXEC));
      struct stat status {};
      if (fstat(users.get(), &status) != 0 || status.st_ino != errand.rights.user_namespace)
        return failure(EPERM, "the client has left its user namespace");
    }
    const Descriptor client =
        errand.borrowed.empty() ? Descriptor() : open_thread(errand.rights.thread);
    int handle = -1;
    // With no exit signal, the child is invisible to the daemon's other waits for children.
    const long child = syscall(SYS_clone, CLONE_PIDFD, nullptr, &handle, nullptr, nullptr);
    if (child < 0) return system_failure("clone", ENOBUFS);
    if (child == 0) syscall(SYS_exit, serve_errand(errand, client.get(), users.get()) ? 0 : errno);
    process_ = static_cast<pid_t>(child);
    handle_ = Descriptor(handle);
    loop_ = &loop;
    loop.watch(handle, [&parking] { parking.request_retry(); });
    return {};
  }

  // The errand's errno or 0, or nullopt while the deputy runs.
  std::optional<int> outcome() {
    if (handle_) reap(WNOHANG);
    return code_;
  }

 private:
  void reap(int flags) {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(process_, &status, flags | __WALL)) == 0) return;
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    loop_->unwatch(handle_.get());
    handle_.close();
  }

  EventLoop* loop_ = nullptr;
  pid_t process_ = 0;
  Descriptor handle_;
  std::optional<int> code_;
};

}  // namespace

Status Deputies::run(Call& call, const std::function<Result<Errand>()>& prepare) const {
  auto& deputy = call.memory<Deputy>();
  if (!deputy.has_started()) TRY(deputy.start(TRY(prepare()), loop_, parking_));
  const std::optional<int> code = deputy.outcome();
  if (!code) return call.park();
  return *code == 0 ? Status() : system_failure("the kernel refused", *code);
}

}  // namespace hcafs::mount
