#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "hw/util/result.h"
#include "hw/util/text.h"

namespace hcafs::tools {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

// A flag, an option with a value, or a positional argument.
struct Option {
  // "-m,--mount", or a name in capitals for a positional one.
  std::string_view names;
  // What the help calls its value.
  std::string_view value;
  std::string_view help;
  // A list takes an option that is repeated, or any number of positional arguments.
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> target;
  bool required = false;
};

// One subcommand of the program. Each has a file of its own, which ends with a Registered.
class Subcommand {
 public:
  Subcommand(std::string_view command_name, std::string_view command_summary)
      : name(command_name), summary(command_summary) {}
  virtual ~Subcommand() = default;
  Subcommand(const Subcommand&) = delete;
  Subcommand& operator=(const Subcommand&) = delete;

  virtual std::vector<Option> options() { return {}; }
  // Returns the exit status. An error is printed, and the program exits with `failure_status`, or
  // with `usage_status` if the error went through `bad_input`.
  virtual Result<int> run() = 0;

  const std::string_view name;
  // An empty summary hides the subcommand from the help.
  const std::string_view summary;
  // If set, every word from the first that is not an option goes to `rest`, untouched. This is what
  // the help calls them.
  std::string_view rest_name;
  std::vector<std::string> rest;
  int failure_status = kFailed;
  int usage_status = kBadUsage;
};

inline std::vector<std::unique_ptr<Subcommand>>& subcommands() {
  static std::vector<std::unique_ptr<Subcommand>> all;
  return all;
}

template <typename T>
struct Registered {
  Registered() { subcommands().push_back(std::make_unique<T>()); }
};

// This is not an errno: it marks an error in the user's arguments or input files.
constexpr int kBadInput = -100;

inline Error bad_input(const Error& error) { return {kBadInput, error.reason}; }

template <typename T>
Result<T> bad_input(Result<T> result) {
  if (!result) return bad_input(result.error());
  return result;
}

inline Status bad_input_if_invalid(const Status& status) {
  return status.code() == EINVAL ? bad_input(status) : status;
}

inline Result<pid_t> parse_pid(std::string_view text) {
  constexpr std::uint64_t kPidMaxLimit = 1U << 22;
  return static_cast<pid_t>(TRY(bad_input(parse_number(text, 1, kPidMaxLimit).at("PID"))));
}

}  // namespace hcafs::tools
