#pragma once

#include <string>

#include "hw/fabric/fabric.h"
#include "hw/topology/cluster.h"

namespace hcafs::fs {

constexpr std::string_view kFabricPath = "debug/fabric.json";

// Describes the switches, the hosts and the cables as JSON, for `hcafs show --dot`. All adapters of
// a host form one node. This builds no host. `cluster` is null if there is only one host.
std::string fabric_report(const hw::Fabric& fabric, const hw::Cluster* cluster);

}  // namespace hcafs::fs
