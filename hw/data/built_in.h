#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hw/util/result.h"

namespace hcafs::hw {

// A file of hw/data, compiled into the program.
struct BuiltIn {
  // The folder, such as "models" or "drivers/rdma".
  std::string_view kind;
  std::string_view name;
  std::string_view text;

  // The comment that opens the file.
  [[nodiscard]] std::string_view summary() const;
};

std::vector<BuiltIn> built_ins(std::string_view kind);
// In any letter case; null if there is none.
const BuiltIn* find_built_in(std::string_view kind, std::string_view name);
std::vector<std::string> built_in_names(std::string_view kind);

}  // namespace hcafs::hw
