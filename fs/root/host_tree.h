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

// One host of a simulation, the tree of files that shows it, and the controller that changes it.
class HostTree {
 public:
  // `index` is the host's position in the simulation.
  HostTree(const hw::Topology& topology, std::size_t index, hw::Fabric& fabric, Timeline& timeline);

  // From now on, warns when a netdev gets the name of one of the machine's links.
  void warn_of_name_clashes();

  hw::Host host;
  KernelLog kernel_log{host};
  LinkedStandIns linked_stand_ins{host};
  // The daemon fills these two in.
  ListenerTaker listener_taker;
  std::optional<NetworkPlace> own_network;
  // How often views have been freed.
  std::uint64_t view_generation = 0;
  Vfs vfs;
  Controller controller;

 private:
  DirectoryPtr make_root(hw::Fabric& fabric);

  hw::Subscription log_writer_;
  hw::Subscription clash_warner_;
};

}  // namespace hcafs::fs
