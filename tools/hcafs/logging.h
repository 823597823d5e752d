#pragma once

#include <string>
#include <string_view>

#include "hw/util/result.h"

namespace hcafs::tools {

// Writes "hcafs: reason" to standard error.
void print_error(std::string_view reason);
// From now on, lines that standard error has no room for are dropped. A process that serves a mount
// and has blocked SIGTERM must not wait for a reader.
void stop_waiting_for_standard_error();

// Sends warnings and errors to standard error.
void log_to_standard_error();
Status set_log_level(const std::string& level);
// Appends the log to `path`.
Status log_to_file(const std::string& path);
// For a daemon that has left its terminal.
void log_to_syslog();

}  // namespace hcafs::tools
