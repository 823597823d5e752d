#pragma once

#include "fs/root/network_place.h"
#include "hw/util/result.h"

namespace hcafs::mount {

// What a command's process does to get into a host's own network. It must have no threads.

// Where the host that is mounted at `directory` has its own network, or nullopt if it has none.
Result<std::optional<fs::NetworkPlace>> own_network_of(const std::string& directory);

// Enters that network, and takes the host's name if the host is in a cluster.
Status enter_own_network(const fs::NetworkPlace& place);

// The same for a supervised process on another host of the cluster, which may not be allowed to
// inspect the daemon. `host` is the index of the host that it moves to.
Status move_to_network_of(std::size_t host);

// For a command that is about to start in a host's own network without root. It lets the command
// change that network, as root could. In a cluster it also lets the command move to another host.
// The capabilities count for nothing outside the namespaces of the simulation.
Status let_command_administer_network(bool is_in_cluster);

}  // namespace hcafs::mount
