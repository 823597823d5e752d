#pragma once

#include <optional>

#include "fs/control/controller.h"
#include "fs/dev/linked_stand_ins.h"
#include "fs/log/kernel_log.h"
#include "fs/root/network_place.h"
#include "fs/root/supervision_file.h"
#include "hw/topology/topology.h"

namespace hcafs::fs {

// An unlisted, empty directory of the mount, on which a graft without root mounts the real /dev.
constexpr std::string_view kRealDevName = ".host";

// The directory of a cluster's mount that has a whole tree for each host.
constexpr std::string_view kHostsName = "hosts";
// An unlisted file that holds the host's index, which tells the hosts of one mount apart.
constexpr std::string_view kIndexName = ".index";

class DataPath;
class HostTree;

// What only a daemon can do for the hosts. The daemon fills these in.
struct DaemonServices {
  ListenerTaker listener_taker;
  // Gives the host its own network, if it is to have one and has none yet.
  std::function<Status(HostTree&)> make_network;
  // The indexes of the hosts that have a network, by the inodes of their network and UTS
  // namespaces.
  std::unordered_map<std::uint64_t, std::size_t> hosts_by_namespace;
};

// One host of a simulation, the tree of files that shows it, and the controller that changes it.
class HostTree {
 public:
  struct Surroundings {
    hw::Fabric& fabric;
    Vfs& vfs;
    Timeline& timeline;
    HostDirectory& hosts;
    const DaemonServices& services;
    DataPath& data_path;
    // The directory kHostsName, or null if there is no cluster.
    DirectoryPtr directory_of_hosts;
  };

  HostTree(const hw::Topology& topology, const Surroundings& surroundings);

  // From now on, warns when a netdev gets the name of one of the machine's links.
  void warn_of_name_clashes();

  DataPath& data_path;
  hw::Host host;
  KernelLog kernel_log{host};
  LinkedStandIns linked_stand_ins{host};
  // The daemon fills this in.
  std::optional<NetworkPlace> own_network;
  const DirectoryPtr directory;
  Controller controller;

 private:
  DirectoryPtr make_root(const Surroundings& surroundings);
  DirectoryPtr files_for_grafts(const Surroundings& surroundings);

  hw::Subscription log_writer_;
  hw::Subscription clash_warner_;
};

}  // namespace hcafs::fs
