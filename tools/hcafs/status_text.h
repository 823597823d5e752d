#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace hcafs::tools {

// The room that a terminal has for text. npos means that there is no limit.
struct Room {
  std::size_t columns = std::string::npos;
  std::size_t lines = std::string::npos;
};

// Lays out a mount's status.json as tables. The text names whatever it has no room for.
std::string format_status(const nlohmann::ordered_json& report, Room room = {});

}  // namespace hcafs::tools
