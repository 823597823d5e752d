#pragma once

#include "hw/topology/topology.h"

namespace hcafs::hw {

// Gives the topology's host GUIDs, MACs, LIDs and addresses of its own among the nodes of a
// cluster, those that the topology states too. Names that differ in a final number never get the
// same, up to kNodeSlots of them.
void identify_as(Topology& topology, std::string_view node);

}  // namespace hcafs::hw
