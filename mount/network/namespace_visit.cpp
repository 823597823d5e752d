#include "mount/network/namespace_visit.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>

#include "hw/os/process.h"

namespace hcafs::mount {

Result<std::vector<Descriptor>> open_in_child(std::string_view what, std::size_t count,
                                              const std::function<bool(std::span<int>)>& open) {
  void* shared =
      mmap(nullptr, count * sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return system_failure(what);
  const std::span numbers(static_cast<int*>(shared), count);
  std::fill(numbers.begin(), numbers.end(), -1);
  const long child = syscall(SYS_clone, CLONE_FILES, nullptr, nullptr, nullptr, nullptr);
  if (child == 0) syscall(SYS_exit, open(numbers) ? 0 : errno);
  int status = 0;
  const bool has_run =
      child > 0 && TEMP_FAILURE_RETRY(waitpid(static_cast<pid_t>(child), &status, __WALL)) > 0;
  const int code = !has_run ? errno : WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  std::vector<Descriptor> opened(numbers.begin(), numbers.end());
  munmap(shared, numbers.size_bytes());
  if (code != 0) return system_failure(what, code);
  return opened;
}

bool enter_network(const Descriptor& network, const Descriptor& users) {
  if (syscall(SYS_setns, network.get(), CLONE_NEWNET) == 0) return true;
  if (syscall(SYS_setns, users.get(), CLONE_NEWUSER) == 0)
    return syscall(SYS_setns, network.get(), CLONE_NEWNET) == 0;
  // EINVAL means that the caller is in that user namespace already.
  if (errno == EINVAL) errno = EPERM;
  return false;
}

Result<std::vector<Descriptor>> sockets_beside(pid_t thread, const std::vector<SocketKind>& kinds) {
  const auto make = [&](std::span<int> numbers) {
    for (std::size_t at = 0; at < kinds.size(); ++at) {
      numbers[at] = static_cast<int>(
          syscall(SYS_socket, kinds[at].domain, kinds[at].type | SOCK_CLOEXEC, kinds[at].protocol));
      if (numbers[at] < 0) return false;
    }
    return true;
  };
  if (thread == gettid() || namespace_of(thread, "net") == namespace_of(gettid(), "net")) {
    std::vector<int> numbers(kinds.size(), -1);
    const int code = make(numbers) ? 0 : errno;
    std::vector<Descriptor> sockets(numbers.begin(), numbers.end());
    if (code != 0) return system_failure("socket", code);
    return sockets;
  }
  const Descriptor users = TRY(Descriptor::open(fmt::format("/proc/{}/ns/user", thread), O_RDONLY));
  const Descriptor place = TRY(Descriptor::open(fmt::format("/proc/{}/ns/net", thread), O_RDONLY));
  return open_in_child("a socket in the client's network namespace", kinds.size(),
                       [&](std::span<int> numbers) {
                         // The owner of the client's user namespace must not be able to trace it.
                         syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
                         if (!enter_network(place, users)) return false;
                         // The kernel decides by a socket's opener which other namespaces it may
                         // hear from.
                         syscall(SYS_setns, users.get(), CLONE_NEWUSER);
                         return make(numbers);
                       });
}

TextResult interfaces_beside(pid_t thread) {
  const std::vector<Descriptor> any = TRY(sockets_beside(thread, {{AF_UNIX, SOCK_DGRAM}}));
  // With no buffer, it gives the size.
  ifconf list{};
  if (ioctl(any.front().get(), SIOCGIFCONF, &list) != 0) return system_failure("SIOCGIFCONF");
  std::string entries(static_cast<std::size_t>(list.ifc_len), '\0');
  list.ifc_buf = entries.data();
  if (ioctl(any.front().get(), SIOCGIFCONF, &list) != 0) return system_failure("SIOCGIFCONF");
  entries.resize(static_cast<std::size_t>(list.ifc_len));
  return entries;
}

std::string link_name(const Descriptor& socket, std::uint32_t index) {
  ifreq request{};
  request.ifr_ifindex = static_cast<int>(index);
  return ioctl(socket.get(), SIOCGIFNAME, &request) == 0 ? request.ifr_name : "";
}

}  // namespace hcafs::mount
