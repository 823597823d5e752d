#include "mount/launch/own_network.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hw/os/process.h"
#include "mount/network/namespace_visit.h"
#include "mount/supervisor/filter.h"

namespace hcafs::mount {

Result<std::optional<fs::NetworkPlace>> own_network_of(const std::string& directory) {
  const TextResult text = read_file(fmt::format("{}/{}", directory, fs::kNetworkName));
  if (text.code() == EPERM)
    return failure(
        EPERM,
        "the host has a network of its own, which only the user who mounted it can enter, and "
        "which the daemon must be able to make: see its log, and hcafs doctor");
  if (!text) return text.error();
  return fs::NetworkPlace::parse(*text);
}

Status enter_own_network(const fs::NetworkPlace& place) {
  const auto daemons = [&](int number) {
    return Descriptor::open(descriptor_path(place.process, number), O_RDONLY);
  };
  const Result<Descriptor> network = daemons(place.network_descriptor);
  const Result<Descriptor> users = daemons(place.users_descriptor);
  const Result<Descriptor> names =
      place.names_descriptor >= 0 ? daemons(place.names_descriptor) : Descriptor();
  if (struct stat status{}; network && users && names && fstat(network->get(), &status) == 0 &&
                            status.st_ino == place.inode && enter_network(*network, *users) &&
                            (!*names || setns(names->get(), CLONE_NEWUTS) == 0))
    return {};
  return failure(EPERM,
                 "the host has a network of its own, which only the user who mounted it can enter, "
                 "from the daemon's PID namespace");
}

Status move_to_network_of(std::size_t host) {
  const Descriptor any = TRY(Descriptor::open("/dev/null", O_RDONLY));
  const Descriptor names(ioctl(any.get(), kGetNamesIoctl, host));
  const Descriptor network(ioctl(any.get(), kGetNetworkIoctl, host));
  if (!names || !network)
    return failure(
        EPERM,
        "only a command that hcafs run or hcafs exec has started for the mount's owner "
        "can move to another host. In a container, start another container on that node instead");
  if (setns(network.get(), CLONE_NEWNET) != 0 || setns(names.get(), CLONE_NEWUTS) != 0)
    return system_failure("cannot enter the host's own network");
  return {};
}

Status let_command_administer_network(bool is_in_cluster) {
  if (geteuid() == 0 || !has_capability(0, CAP_SETPCAP)) return {};
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[2] = {};
  syscall(SYS_capget, &header, sets);
  for (const int capability : {CAP_NET_ADMIN, CAP_NET_RAW, CAP_SYS_ADMIN}) {
    if (capability == CAP_SYS_ADMIN && !is_in_cluster) continue;
    sets[0].inheritable |= 1U << capability;
    if (syscall(SYS_capset, &header, sets) != 0 ||
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) != 0)
      return system_failure("cannot give the command CAP_NET_ADMIN over its own network");
  }
  return {};
}

}  // namespace hcafs::mount
