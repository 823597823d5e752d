#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hcafs::tools {

// Under this name the program is an OCI runtime.
constexpr std::string_view kRuntimeName = "hcafs-runtime";

// Becomes runc or crun, or returns an exit status. `words` are those after the program's name.
int run_as_runtime(const std::vector<std::string>& words);

}  // namespace hcafs::tools
