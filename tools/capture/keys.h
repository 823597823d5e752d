#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hcafs::capture {

// A part of a topology that is being put together. Its strings are UTF-8.
using Keys = nlohmann::ordered_json;

// Short collections use flow style on one line, and long ones of scalars are wrapped.
std::string to_yaml(const Keys& topology);

// Adds each path with its value, as few keys as braces allow: "gids/{2..7}". `into` must have no
// keys yet.
void add_with_braces(Keys& into, const std::vector<std::pair<std::string, Keys>>& paths);

// Each does nothing without a number.
void put_number(Keys& keys, const char* key, std::optional<std::uint64_t> number);
void put_hex(Keys& keys, const char* key, std::optional<std::uint64_t> number);

}  // namespace hcafs::capture
