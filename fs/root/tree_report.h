#pragma once

#include <string>

#include "hw/fabric/fabric.h"
#include "hw/host/host.h"

namespace hcafs::fs {

constexpr std::string_view kTreePath = "debug/tree.json";

// Describes the parts of a host as JSON, for `hcafs show`. The host is the outermost part. Each
// part has a kind, a name, details, troubles, and the parts below it.
std::string tree_report(hw::Host& host, const hw::Fabric& fabric);

}  // namespace hcafs::fs
