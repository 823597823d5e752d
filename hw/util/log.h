#pragma once

#include <fmt/format.h>

#include <cstdint>

namespace hcafs {

// The program's own log, through spdlog. Its templates stay out of this header, since each use of
// them compiles all of fmt's formatters anew.

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

void write_log(LogLevel level, fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
void log_debug(fmt::format_string<Args...> format, Args&&... arguments) {
  write_log(LogLevel::kDebug, format, fmt::make_format_args(arguments...));
}

template <typename... Args>
void log_info(fmt::format_string<Args...> format, Args&&... arguments) {
  write_log(LogLevel::kInfo, format, fmt::make_format_args(arguments...));
}

template <typename... Args>
void log_warning(fmt::format_string<Args...> format, Args&&... arguments) {
  write_log(LogLevel::kWarning, format, fmt::make_format_args(arguments...));
}

template <typename... Args>
void log_error(fmt::format_string<Args...> format, Args&&... arguments) {
  write_log(LogLevel::kError, format, fmt::make_format_args(arguments...));
}

}  // namespace hcafs
