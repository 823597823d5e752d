#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "hw/util/result.h"

namespace hcafs::tools {

// One line of a trace. A text is empty if the line lacks that key, or has null there.
struct TracedAccess {
  std::uint64_t pid = 0;
  std::string program;
  std::string operation;
  std::string path;
  std::string device;
  std::string node;
  std::string error;
  std::string text;
  std::uint64_t bytes = 0;
};

// Visits each access of a trace, and holds one line at a time. "-" is standard input. Returns true
// if the last line was skipped because it is incomplete, as it can be while the daemon is writing.
Result<bool> read_trace(const std::string& path,
                        const std::function<void(const TracedAccess&)>& visit);

}  // namespace hcafs::tools
