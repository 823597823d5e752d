#include "mount/launch/own_network.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "hw/os/process.h"
#include "mount/launch/namespaces.h"
#include "mount/network/namespace_visit.h"

namespace hcafs::mount {
namespace {

constexpr std::string_view kOption = "--network own";

// Makes a network namespace, and opens it and a route netlink socket in it.
bool open_new_network(int& network, int& route_socket) {
  return unshare(CLONE_NEWNET) == 0 &&
         (network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)) >= 0 &&
         (route_socket = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE)) >= 0;
}

std::uint64_t inode_of(const Descriptor& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return status.st_ino;
}

}  // namespace

Result<std::unique_ptr<OwnNetwork>> OwnNetwork::create(hw::Host& host) {
  enum : std::uint8_t { kUsers, kFar, kFarSocket, kNear, kNearSocket, kCount };
  std::vector<Descriptor> opened = TRY(open_in_child(
      fmt::format("{} cannot make a network namespace (see hcafs doctor)", kOption), kCount,
      [](std::span<int> numbers) {
        if (!has_capability(0, CAP_SYS_ADMIN)) errno = enter_private_namespaces().code();
        return has_capability(0, CAP_SYS_ADMIN) &&
               (numbers[kUsers] = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC)) >= 0 &&
               open_new_network(numbers[kFar], numbers[kFarSocket]) &&
               open_new_network(numbers[kNear], numbers[kNearSocket]);
      }));
  auto made = std::make_unique<OwnNetwork>();
  made->network_ = std::move(opened[kNear]);
  made->users_ = std::move(opened[kUsers]);
  made->twins_.emplace(host, Twins::Places{std::move(opened[kNearSocket]),
                                           std::move(opened[kFarSocket]), std::move(opened[kFar])});
  const Status started = made->twins_->start();
  if (started.code() == EPERM)
    return failure(EPERM, "{} takes CAP_NET_ADMIN: start the container with --cap-add NET_ADMIN",
                   kOption);
  TRY(started.at(kOption));
  return made;
}

void OwnNetwork::announce(fs::Simulation& simulation) const {
  simulation.tree().own_network =
      fs::NetworkPlace{getpid(), network_.get(), users_.get(), inode_of(network_)};
}

Status OwnNetwork::enter() const {
  return enter_network(network_, users_) ? Status() : system_failure(kOption);
}

Result<std::optional<fs::NetworkPlace>> own_network_of(const std::string& directory) {
  return fs::NetworkPlace::parse(TRY(read_file(fmt::format("{}/{}", directory, fs::kNetworkName))));
}

Status enter_own_network(const fs::NetworkPlace& place) {
  const auto daemons = [&](int number) {
    return Descriptor::open(fmt::format("/proc/{}/fd/{}", place.process, number), O_RDONLY);
  };
  const Result<Descriptor> network = daemons(place.network_descriptor);
  const Result<Descriptor> users = daemons(place.users_descriptor);
  if (network && users && inode_of(*network) == place.inode && enter_network(*network, *users))
    return {};
  return failure(EPERM,
                 "the host has a network of its own, which only the user who mounted it can enter, "
                 "from the daemon's PID namespace");
}

Status let_command_administer_network() {
  if (geteuid() == 0 || !has_capability(0, CAP_SETPCAP)) return {};
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[2] = {};
  syscall(SYS_capget, &header, sets);
  for (const int capability : {CAP_NET_ADMIN, CAP_NET_RAW}) {
    sets[0].inheritable |= 1U << capability;
    if (syscall(SYS_capset, &header, sets) != 0 ||
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) != 0)
      return system_failure("cannot give the command CAP_NET_ADMIN over its own network");
  }
  return {};
}

}  // namespace hcafs::mount
