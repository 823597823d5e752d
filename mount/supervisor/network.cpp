#include "mount/supervisor/network.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <boost/filesystem.hpp>

namespace hcafs::mount {

std::string network_of(pid_t thread) {
  boost::system::error_code error;
  return boost::filesystem::read_symlink(fmt::format("/proc/{}/ns/net", thread), error).string();
}

Result<Descriptor> socket_beside(pid_t thread, int domain, int type, int protocol) {
  static const std::string our_network = network_of(getpid());
  if (network_of(thread) == our_network) {
    Descriptor made(socket(domain, type | SOCK_CLOEXEC, protocol));
    if (!made) return system_failure("socket");
    return made;
  }
  // Without root, joining takes the client's user namespace too, which no process with threads can
  // enter and none can leave. So a child that shares our descriptors does it. We have threads, so
  // it makes only system calls.
  const Descriptor users = TRY(Descriptor::open(fmt::format("/proc/{}/ns/user", thread), O_RDONLY));
  Descriptor place = TRY(Descriptor::open(fmt::format("/proc/{}/ns/net", thread), O_RDONLY));
  const long child = syscall(SYS_clone, CLONE_FILES, nullptr, nullptr, nullptr, nullptr);
  if (child == 0) {
    const auto join = [](const Descriptor& handle) {
      return syscall(SYS_setns, handle.get(), 0) == 0;
    };
    const long made = join(place) || (join(users) && join(place))
                          ? syscall(SYS_socket, domain, type | SOCK_CLOEXEC, protocol)
                          : -1;
    const int code = made >= 0 && syscall(SYS_dup3, made, place.get(), O_CLOEXEC) >= 0 ? 0 : errno;
    syscall(SYS_close, made);
    syscall(SYS_exit, code);
  }
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(static_cast<pid_t>(child), &status, __WALL)) < 0)
    return system_failure("clone");
  if (status != 0)
    return system_failure("a socket in the client's network namespace",
                          WIFEXITED(status) ? WEXITSTATUS(status) : EINTR);
  return place;
}

TextResult interfaces_beside(pid_t thread) {
  const Descriptor any = TRY(socket_beside(thread, AF_UNIX, SOCK_DGRAM, 0));
  // With no buffer, it gives the size.
  ifconf list{};
  if (ioctl(any.get(), SIOCGIFCONF, &list) != 0) return system_failure("SIOCGIFCONF");
  std::string entries(static_cast<std::size_t>(list.ifc_len), '\0');
  list.ifc_buf = entries.data();
  if (ioctl(any.get(), SIOCGIFCONF, &list) != 0) return system_failure("SIOCGIFCONF");
  entries.resize(static_cast<std::size_t>(list.ifc_len));
  return entries;
}

}  // namespace hcafs::mount
