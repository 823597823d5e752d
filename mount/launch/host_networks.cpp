#include "mount/launch/host_networks.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/if_ether.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hw/os/process.h"
#include "hw/util/log.h"
#include "mount/launch/namespaces.h"
#include "mount/network/namespace_visit.h"

namespace hcafs::mount {
namespace {

constexpr std::string_view kCannotMake =
    "cannot make a network namespace for the host (see hcafs doctor)";

// The next two functions run in a child of a process that may have threads, so they make only
// system calls.

bool open_own_namespace(int& number, const char* path) {
  return (number = open(path, O_RDONLY | O_CLOEXEC)) >= 0;
}

// Makes a network namespace, and opens it and a route netlink socket in it.
bool open_new_network(int& network, int& route_socket) {
  return unshare(CLONE_NEWNET) == 0 && open_own_namespace(network, "/proc/self/ns/net") &&
         (route_socket = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE)) >= 0;
}

std::uint64_t inode_of(const Descriptor& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return status.st_ino;
}

}  // namespace

HostNetworks::HostNetworks(fs::Simulation& simulation, bool has_management_link)
    : simulation_(simulation),
      cluster_(simulation.hosts().cluster()),
      has_management_link_(has_management_link || cluster_ != nullptr) {
  simulation.hosts().services.make_network = [this](fs::HostTree& tree) {
    Status made = make(tree);
    // The process that has asked gets only the errno.
    if (!made) log_error("{}", made.error().reason);
    return made;
  };
}

HostNetworks::~HostNetworks() { simulation_.hosts().services.make_network = nullptr; }

Status HostNetworks::make_switchboard() {
  enum : std::uint8_t { kUsers, kNetwork, kSocket, kArp, kIpv6, kCount };
  const bool is_privileged = has_capability(0, CAP_SYS_ADMIN);
  const OwnIds ids;
  std::vector<Descriptor> opened =
      TRY(open_in_child(kCannotMake, kCount, [&](std::span<int> numbers) {
        if (!is_privileged && (unshare(CLONE_NEWUSER) != 0 || !ids.map())) return false;
        if (!open_own_namespace(numbers[kUsers], "/proc/self/ns/user") ||
            !open_new_network(numbers[kNetwork], numbers[kSocket]))
          return false;
        if (cluster_ == nullptr) return true;
        return (numbers[kArp] = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htobe16(ETH_P_ARP))) >=
                   0 &&
               (numbers[kIpv6] = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htobe16(ETH_P_IPV6))) >=
                   0;
      }));
  users_ = std::move(opened[kUsers]);
  switchboard_.emplace(std::move(opened[kNetwork]), std::move(opened[kSocket]));
  if (cluster_ == nullptr) return {};
  for (const auto each : {kArp, kIpv6}) packet_sockets_.push_back(std::move(opened[each]));
  watch_neighbours();
  subscription_ = simulation_.world().subscribe([this](const hw::Event& event) {
    const auto* remote = event.as<hw::event::FarPortChanged>();
    if (remote == nullptr || !std::holds_alternative<hw::event::LinkChanged>(remote->what)) return;
    for (auto& [index, place] : places_) place.twins.follow_all();
  });
  return {};
}

Status HostNetworks::make(fs::HostTree& tree) {
  enum : std::uint8_t { kNetwork, kSocket, kNames, kCount };
  const std::size_t index = tree.host.spec().index;
  if (places_.contains(index)) return {};
  if (!switchboard_) TRY(make_switchboard());
  const std::string name = cluster_ != nullptr ? cluster_->names()[index] : "";
  std::vector<Descriptor> opened =
      TRY(open_in_child(kCannotMake, kCount, [&](std::span<int> numbers) {
        // This fails, harmlessly, in a process that is in that user namespace already.
        setns(users_.get(), CLONE_NEWUSER);
        return open_new_network(numbers[kNetwork], numbers[kSocket]) &&
               (name.empty() ||
                (unshare(CLONE_NEWUTS) == 0 && sethostname(name.data(), name.size()) == 0 &&
                 open_own_namespace(numbers[kNames], "/proc/self/ns/uts")));
      }));
  Place& place =
      places_
          .emplace(index, Place{tree, std::move(opened[kNetwork]), std::move(opened[kNames]),
                                Twins(tree.host, std::move(opened[kSocket]), *switchboard_,
                                      cluster_ != nullptr ? &simulation_.fabric() : nullptr)})
          .first->second;
  Status started = has_management_link_
                       ? place.twins.add_management_link(hw::Cluster::management_address(index))
                       : Status();
  if (started) started = place.twins.start();
  if (!started) places_.erase(index);
  if (started.code() == EPERM)
    return failure(
        EPERM,
        "a host's own network needs CAP_NET_ADMIN: start the container with --cap-add NET_ADMIN");
  TRY(started.at("the host's own network"));
  tree.own_network = fs::NetworkPlace{getpid(), place.network.get(), users_.get(),
                                      inode_of(place.network), place.names.get()};
  auto& by_namespace = simulation_.hosts().services.hosts_by_namespace;
  if (place.names)
    by_namespace[inode_of(place.network)] = by_namespace[inode_of(place.names)] = index;
  return {};
}

Status HostNetworks::enter(const fs::HostTree& tree) const {
  const Place& place = places_.at(tree.host.spec().index);
  const bool has_entered = enter_network(place.network, users_) &&
                           (!place.names || setns(place.names.get(), CLONE_NEWUTS) == 0);
  return has_entered ? Status() : system_failure("cannot enter the host's own network");
}

bool HostNetworks::wake_host_with(const hw::Gid& ip) {
  std::optional<std::size_t> index = cluster_->host_with(ip);
  // A command may have given the address to a host that has been built.
  for (fs::HostTree* tree : index ? std::vector<fs::HostTree*>() : simulation_.hosts().trees()) {
    if (tree->own_network) continue;
    for (const hw::NetdevPtr& netdev : tree->host.inventory().netdevs()) {
      for (const hw::Address& address : netdev->ip_addresses()) {
        if (address.ip == ip) index = tree->host.spec().index;
      }
    }
  }
  if (!index || places_.contains(*index)) return false;
  const Result<fs::HostTree*> tree = simulation_.hosts().enter(*index);
  return tree && !(*tree)->host.spec().machine.shares_network &&
         simulation_.hosts().services.make_network(**tree);
}

void HostNetworks::watch_neighbours() {
  if (loop_ != nullptr && !packet_sockets_.empty())
    neighbours_.emplace(std::exchange(packet_sockets_, {}), *loop_,
                        [this](const hw::Gid& ip) { return wake_host_with(ip); });
}

std::optional<Duration> HostNetworks::time_to_chores() const {
  for (const auto& [index, place] : places_) {
    if (place.twins.has_retired()) return Duration::zero();
  }
  return neighbours_ ? neighbours_->time_to_repeat() : std::nullopt;
}

void HostNetworks::serve_in(EventLoop& loop) {
  loop_ = &loop;
  watch_neighbours();
  // A network may have been made before this process was forked.
  for (auto& [index, place] : places_) place.tree.own_network.value().process = getpid();
  const auto do_chores = [this] {
    for (auto& [index, place] : places_) place.twins.delete_retired();
    if (neighbours_) neighbours_->repeat();
  };
  loop.add_timer({[this] { return time_to_chores(); }, do_chores});
}

}  // namespace hcafs::mount
