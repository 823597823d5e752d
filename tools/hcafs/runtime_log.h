#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/hcafs/runtime_arguments.h"

namespace hcafs::tools {

// The --log option of hcafs-runtime. Its value is a path, or as for crun file:PATH, syslog:NAME or
// journald:NAME.

// The options that make a hook write to the same log, although it runs in the bundle's folder.
std::vector<std::string> log_options_for_hook(const RuntimeArguments& arguments);

// Writes an error to standard error and to the log. containerd and conmon show the user the last
// error in the log file.
void report_to_engine(const RuntimeArguments& arguments, std::string_view reason);

}  // namespace hcafs::tools
