#include "mount/supervisor/successor.h"

#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace hcafs::mount {
namespace {

// The parent may have other threads, so this makes only system calls.
[[noreturn]] void pass_calls_on(int inherited) {
  // Nobody must wait for us to let go of a pipe, a terminal, a folder or /dev/fuse.
  const int listener = dup2(inherited, 0);
  syscall(SYS_close_range, 1U, ~0U, 0U);
  [[maybe_unused]] const int moved = chdir("/");
  prctl(PR_SET_NAME, "hcafs-successor");
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  while (true) {
    pollfd waiting{listener, POLLIN, 0};
    if (poll(&waiting, 1, -1) < 0) continue;
    if ((waiting.revents & (POLLHUP | POLLNVAL)) != 0) _exit(0);
    seccomp_notif call{};
    if ((waiting.revents & POLLIN) == 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
      continue;
    seccomp_notif_resp response{.id = call.id};
    // The kernel would show the machine's own devices, and a stand-in would swallow commands.
    if (call.data.nr == SYS_socket && static_cast<int>(call.data.args[2]) == NETLINK_RDMA) {
      response.error = -EPROTONOSUPPORT;
    } else if (call.data.nr == SYS_ioctl &&
               static_cast<unsigned>(call.data.args[1]) == RDMA_VERBS_IOCTL) {
      response.error = -EIO;
    } else {
      response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    }
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace

Status leave_successor(const Descriptor& listener) {
  pollfd state{listener.get(), POLLIN, 0};
  poll(&state, 1, 0);
  if ((state.revents & POLLHUP) != 0) return {};
  // It forks twice, so that a daemon that lives on has no child to reap.
  const pid_t child = fork();
  if (child < 0) return system_failure("fork");
  if (child == 0) {
    setsid();
    const pid_t successor = fork();
    if (successor == 0) pass_calls_on(listener.get());
    _exit(successor < 0 ? errno : 0);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WEXITSTATUS(status) == 0 ? Status() : system_failure("fork", WEXITSTATUS(status));
}

}  // namespace hcafs::mount
