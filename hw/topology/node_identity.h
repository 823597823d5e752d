#pragma once

#include "hw/topology/topology.h"

namespace hcafs::hw {

// Derives the host's GUIDs, MACs, LIDs and addresses from the name of its node in a cluster. This
// includes the values that the topology states. hcafs(1) says when two names can get the same.
void identify_as(Topology& topology, std::string_view node);

// Calls `edit` for the address of each line such as `address mlx5_0/1 add 192.0.2.10`.
void edit_addresses(std::vector<SourceLine>& lines, const std::function<void(Address&)>& edit);

}  // namespace hcafs::hw
