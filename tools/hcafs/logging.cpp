#include "tools/hcafs/logging.h"

#include <fmt/format.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <mutex>

#include "hw/base/line_file.h"
#include "hw/base/text.h"

namespace hcafs::tools {
namespace {

class LogFile : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit LogFile(LineFile file) : file_(std::move(file)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    if (file_.status() && !file_.append({line.data(), line.size()}))
      fmt::print(stderr, "hcafs: the log ends here: {}\n", file_.status().error().reason);
  }
  void flush_() override {}

  LineFile file_;
};

void log_through(spdlog::sink_ptr sink, const std::string& pattern,
                 spdlog::level::level_enum level) {
  auto logger = std::make_shared<spdlog::logger>("hcafs", std::move(sink));
  logger->set_pattern(pattern);
  logger->set_level(level);
  logger->flush_on(spdlog::level::trace);
  spdlog::set_default_logger(std::move(logger));
}

}  // namespace

void log_to_standard_error() {
  log_through(std::make_shared<spdlog::sinks::stderr_sink_mt>(), "hcafs: %l: %v",
              spdlog::level::warn);
}

Status set_log_level(const std::string& level) {
  static constexpr Word<spdlog::level::level_enum> kLevels[] = {
      {"debug", spdlog::level::debug},  {"info", spdlog::level::info},
      {"warning", spdlog::level::warn}, {"warn", spdlog::level::warn},
      {"error", spdlog::level::err},    {"off", spdlog::level::off}};
  spdlog::set_level(TRY(parse_word(kLevels, "log level", level)));
  return {};
}

Status log_to_file(const std::string& path) {
  log_through(std::make_shared<LogFile>(TRY(LineFile::open(path, 0))),
              "%Y-%m-%d %H:%M:%S.%e %l: %v", spdlog::level::info);
  return {};
}

void log_to_syslog() {
  log_through(std::make_shared<spdlog::sinks::syslog_sink_mt>("hcafs", LOG_PID, LOG_DAEMON, false),
              "%v", spdlog::get_level());
}

}  // namespace hcafs::tools
