#include "hw/util/log.h"

#include <spdlog/spdlog.h>

namespace hcafs {

void write_log(LogLevel level, fmt::string_view format, fmt::format_args arguments) {
  static constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info,
                                                          spdlog::level::warn, spdlog::level::err};
  spdlog::logger& logger = *spdlog::default_logger_raw();
  const auto theirs = kLevels[static_cast<std::size_t>(level)];
  if (logger.should_log(theirs))
    logger.log(theirs, spdlog::string_view_t(fmt::vformat(format, arguments)));
}

}  // namespace hcafs
