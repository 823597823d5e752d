#include "mount/supervisor/successor.h"

#include <linux/capability.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "hw/os/process.h"
#include "mount/network/kernel_netlink.h"

namespace hcafs::mount {
namespace {

// The errno that a call gets, or 0 if it goes on in the kernel.
int refusal_of(const seccomp_notif& call, const ReservedNames& reserved) {
  const auto protocol = static_cast<int>(call.data.args[2]);
  const bool is_socket = call.data.nr == SYS_socket;
  const bool is_ioctl = call.data.nr == SYS_ioctl;
  // The kernel would show the machine's own devices, and a stand-in would swallow commands.
  if (is_socket && protocol == NETLINK_RDMA) return EPROTONOSUPPORT;
  if (is_ioctl && static_cast<unsigned>(call.data.args[1]) == RDMA_VERBS_IOCTL) return EIO;
  const bool may_name_link = is_ioctl || (is_socket && protocol != NETLINK_KOBJECT_UEVENT);
  return may_name_link && could_change_reserved_link(static_cast<pid_t>(call.pid), reserved) ? EPERM
                                                                                             : 0;
}

[[noreturn]] void pass_calls_on(int inherited, const ReservedNames& reserved) {
  // Nobody must wait for us to let go of a pipe, a terminal, a folder or /dev/fuse.
  const int listener = dup2(inherited, 0);
  close_all_but({}, listener + 1);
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
    seccomp_notif_resp response{.id = call.id, .error = -refusal_of(call, reserved)};
    if (response.error == 0) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace

bool could_change_reserved_link(pid_t thread, const ReservedNames& reserved) {
  if (reserved.empty() || !has_capability(thread, CAP_NET_ADMIN)) return false;
  const std::set<std::string> links = real_link_names(thread);
  return std::any_of(links.begin(), links.end(),
                     [&](const std::string& name) { return reserved.contains(name); });
}

Status leave_successor(const Descriptor& listener, const ReservedNames& reserved) {
  pollfd state{listener.get(), POLLIN, 0};
  poll(&state, 1, 0);
  if ((state.revents & POLLHUP) != 0) return {};
  // It forks twice, so that a daemon that lives on has no child to reap.
  const pid_t child = fork();
  if (child < 0) return system_failure("fork");
  if (child == 0) {
    setsid();
    const pid_t successor = fork();
    if (successor == 0) pass_calls_on(listener.get(), reserved);
    _exit(successor < 0 ? errno : 0);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WEXITSTATUS(status) == 0 ? Status() : system_failure("fork", WEXITSTATUS(status));
}

}  // namespace hcafs::mount
