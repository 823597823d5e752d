#pragma once

#include <optional>
#include <string>

#include "hw/base/result.h"

namespace hcafs::tools {

// Warnings and errors.
void log_to_standard_error();
Status set_log_level(const std::string& level);
// Appends.
Status log_to_file(const std::string& path);
// For a daemon that has left its terminal.
void log_to_syslog();

}  // namespace hcafs::tools
