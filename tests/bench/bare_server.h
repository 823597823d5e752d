#pragma once

#include <string>

namespace hcafs::test {

// The least that libfuse can do for one live file, behind the same link and at the same depth as
// ours.
void serve_bare(const std::string& directory);

}  // namespace hcafs::test
