#pragma once

#include "hw/topology/fabric_adapters.h"
#include "hw/topology/fabric_file.h"
#include "hw/topology/topology.h"

namespace hcafs::hw {

// ibnetdiscover does not name the subnet manager. This assumes LID 1, or else the lowest switch
// LID.
Lid manager_lid_in(const Wiring& wiring);

struct TakenCables {
  // The adapters whose cables the host has taken.
  Adapters nodes;
  // Messages for the user.
  std::vector<std::string> notes;
};

// With `takes_adapters`, the adapters become the topology's devices. Otherwise the topology's
// InfiniBand ports take their cables, GUIDs, LIDs and rates, in order.
Result<TakenCables> take_cables(Topology& topology, const Wiring& wiring, const Adapters& adapters,
                                bool takes_adapters, const std::string& file_name);

// Makes the topology's host the one of the file that `node` names, or else the one that ran the
// tool. The file's other hosts become its cluster. Returns notes for the user.
Result<std::vector<std::string>> join_fabric(Topology& topology, FabricFile file,
                                             const std::optional<std::string>& node,
                                             bool takes_adapters);

}  // namespace hcafs::hw
