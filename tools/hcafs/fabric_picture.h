#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace hcafs::tools {

// Turns a mount's debug/fabric.json into Graphviz source. Nodes that have the
// same neighbours and the same troubles share one box.
std::string fabric_picture(const nlohmann::ordered_json& report);

}  // namespace hcafs::tools
