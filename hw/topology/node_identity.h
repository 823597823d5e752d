#pragma once

#include "hw/topology/topology.h"

namespace hcafs::hw {

// Derives the host's GUIDs, MACs, LIDs and addresses from the name of its node in a cluster. This
// includes the values that the topology states. hcafs(1) says when two names can get the same.
void identify_as(Topology& topology, std::string_view node);

}  // namespace hcafs::hw
