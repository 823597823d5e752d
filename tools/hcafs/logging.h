#pragma once

#include <optional>
#include <string>

#include "hw/base/result.h"

namespace hcafs::tools {

// Sends warnings and errors to standard error.
void log_to_standard_error();
Status set_log_level(const std::string& level);
// Appends the log to `path`.
Status log_to_file(const std::string& path);
// For a daemon that has left its terminal.
void log_to_syslog();

}  // namespace hcafs::tools
