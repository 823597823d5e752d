#include "tools/hcafs/subcommand.h"

#include "hw/base/text.h"

namespace hcafs::tools {

std::vector<std::unique_ptr<Subcommand>>& subcommands() {
  static std::vector<std::unique_ptr<Subcommand>> all;
  return all;
}

Result<pid_t> parse_pid(std::string_view text) {
  constexpr std::uint64_t kPidMaxLimit = 1U << 22;
  return static_cast<pid_t>(TRY(bad_input(parse_number(text, 1, kPidMaxLimit).at("PID"))));
}

}  // namespace hcafs::tools
