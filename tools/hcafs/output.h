#pragma once

#include <string>
#include <vector>

#include "hw/util/result.h"

namespace hcafs::tools {

// Writes text to standard output. A terminal gets it `printable`.
Status print(std::string_view text);
// Writes exactly these bytes.
Status print_raw(std::string_view bytes);
// Columns as wide as their widest cell.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace hcafs::tools
