#pragma once

#include <map>

#include "fs/root/simulation.h"
#include "mount/network/neighbour_watch.h"
#include "mount/network/twins.h"

namespace hcafs::mount {

// The network namespaces of the hosts that have one. Each has only lo and the host's twins. A host
// of a cluster also has a management interface, and a UTS namespace with its name.
class HostNetworks {
 public:
  // From now on, a host gets its network when a process first asks the mount for it. With
  // `has_management_link`, a single host gets a management interface too.
  explicit HostNetworks(fs::Simulation& simulation, bool has_management_link = false);
  ~HostNetworks();
  HostNetworks(const HostNetworks&) = delete;
  HostNetworks& operator=(const HostNetworks&) = delete;

  // Makes the host's network, unless it has one. The caller stays in its own namespaces.
  Status make(fs::HostTree& tree);

  // Moves the calling process into the network that `make` has given the host.
  [[nodiscard]] Status enter(const fs::HostTree& tree) const;

  // Call it in the process that serves the mount, before the loop's first turn.
  void serve_in(EventLoop& loop);

 private:
  struct Place {
    fs::HostTree& tree;
    Descriptor network;
    // It is empty unless the host is in a cluster.
    Descriptor names;
    Twins twins;
  };

  Status make_switchboard();
  void watch_neighbours();
  bool wake_host_with(const hw::Gid& ip);
  [[nodiscard]] std::optional<Duration> time_to_chores() const;

  fs::Simulation& simulation_;
  const hw::Cluster* cluster_;
  bool has_management_link_;
  // The user namespace that owns all the others.
  Descriptor users_;
  std::optional<Switchboard> switchboard_;
  // They wait here until there is a loop.
  std::vector<Descriptor> packet_sockets_;
  std::optional<NeighbourWatch> neighbours_;
  // By the host's index.
  std::map<std::size_t, Place> places_;
  EventLoop* loop_ = nullptr;
  hw::Subscription subscription_;
};

}  // namespace hcafs::mount
