#pragma once

#include "hw/topology/fabric_file.h"
#include "hw/topology/topology.h"

namespace hcafs::hw {

// Makes the topology's host one of the file's: that which `node` names, or else the one that ran
// the tool. With `takes_adapters` its adapters become the devices. Otherwise the topology's
// InfiniBand ports take their cables, GUIDs, LIDs and rates, in order. Gives the notes for the
// user.
Result<std::vector<std::string>> join_fabric(Topology& topology, FabricFile file,
                                             const std::optional<std::string>& node,
                                             bool takes_adapters);

}  // namespace hcafs::hw
