#pragma once

#include "hw/topology/cluster.h"

namespace hcafs::hw {

// How many InfiniBand ports of the host have a cable of their own.
std::size_t cabled_port_count(const Topology& host);

// Makes a fat tree for each subnet of a topology's hosts. The first port that each host has in a
// subnet is on the first rail, the second port on the second rail, and so on. Each such port gets a
// node, which is added to its member's `nodes`. `managers` gets the LID of each subnet's manager.
Result<Wiring> generate_wiring(const Topology& topology, std::vector<ClusterMember>& members,
                               std::map<std::string, Lid>& managers);

// Gives the host's ports the GUIDs and the LIDs of the nodes that `generate_wiring` made for them.
void take_generated_cables(Topology& host, const FabricSpec& fabric, const Adapters& nodes);

}  // namespace hcafs::hw
