#pragma once

#include "hw/host/spec.h"

namespace hcafs::capture {

// Looks into the files that a survey has found.

// Returns a file's trimmed text, or nullopt unless it was read successfully.
std::optional<std::string> value_in(const hw::Files& files, std::string_view path);
// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> number_in(const hw::Files& files, std::string_view path,
                                       std::uint64_t most = ~0ULL);
// The names right below a directory; "" is the top.
std::vector<std::string> names_below(const hw::Files& files, const std::string& directory);

}  // namespace hcafs::capture
