#include "tools/hcafs/runtime_log.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <syslog.h>

#include <boost/filesystem/operations.hpp>
#include <ctime>
#include <nlohmann/json.hpp>
#include <optional>

#include "hw/os/descriptor.h"
#include "hw/os/standard_error.h"
#include "hw/util/text.h"
#include "tools/hcafs/runtime.h"

namespace hcafs::tools {
namespace {

// Returns nullopt if the option names the system log.
std::optional<std::string> log_file_in(const std::string& option) {
  if (option.starts_with("syslog:") || option.starts_with("journald:")) return std::nullopt;
  return option.starts_with("file:") ? option.substr(option.find(':') + 1) : option;
}

// The line has the format of logrus, as runc's lines do.
void append_to_log_file(const std::string& path, bool is_json, const std::string& message) {
  const auto log = Descriptor::open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
  if (!log) return;
  const std::string time = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  const std::string line =
      is_json ? nlohmann::ordered_json{{"level", "error"}, {"msg", message}, {"time", time}}.dump()
              : fmt::format("time=\"{}\" level=error msg={}", time, in_quotes(message));
  static_cast<void>(log->write_all(line + '\n'));
}

// journald receives the messages of syslog(3) too.
void send_to_system_log(const std::string& name, const std::string& message) {
  openlog(name.c_str(), 0, LOG_USER);
  syslog(LOG_ERR, "%s", message.c_str());
  closelog();
}

}  // namespace

std::vector<std::string> log_options_for_hook(const RuntimeArguments& arguments) {
  const std::optional<std::string> log = arguments.value({"log"});
  if (!log) return {};
  const std::optional<std::string> path = log_file_in(*log);
  return {"--log", path ? boost::filesystem::absolute(*path).string() : *log, "--log-format",
          arguments.value({"log-format"}).value_or("text")};
}

void report_to_engine(const RuntimeArguments& arguments, std::string_view reason) {
  const std::string message = printable(fmt::format("{}: {}", kRuntimeName, reason));
  print_to_standard_error(fmt::format("{}\n", message));
  const std::optional<std::string> log = arguments.value({"log"});
  if (!log) return;
  if (const std::optional<std::string> path = log_file_in(*log)) {
    append_to_log_file(*path, arguments.value({"log-format"}) == "json", message);
  } else {
    send_to_system_log(log->substr(log->find(':') + 1), message);
  }
}

}  // namespace hcafs::tools
