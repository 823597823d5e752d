#include <CLI/CLI.hpp>
#include <algorithm>

#include "fs/control/completion.h"
#include "hw/os/process.h"
#include "hw/util/text.h"
#include "tools/hcafs/logging.h"
#include "tools/hcafs/runtime.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

void add_option(CLI::App& app, const Option& option) {
  const std::string names(option.names);
  const std::string help(option.help);
  CLI::Option* added = nullptr;
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    added = app.add_flag(names, **flag, help);
  } else if (auto* const* single = std::get_if<std::optional<std::string>*>(&option.target)) {
    added = app.add_option_function<std::string>(
        names, [into = *single](const std::string& value) { *into = value; }, help);
  } else {
    added = app.add_option(names, *std::get<std::vector<std::string>*>(option.target), help)
                ->allow_extra_args(!names.starts_with('-'));
  }
  added->type_name(std::string(option.value))->required(option.required);
}

void add_subcommand(CLI::App& program, Subcommand& command) {
  CLI::App& app = *program.add_subcommand(std::string(command.name), std::string(command.summary));
  if (command.summary.empty()) app.group("");
  for (const Option& option : command.options()) add_option(app, option);
  if (!command.rest_name.empty())
    app.prefix_command()->footer(fmt::format("After the options: {}", command.rest_name));
}

// Options stop at "--". CLI11 would go on to match what follows against our own subcommands.
int words_before_rest(int count, char** words) {
  return static_cast<int>(std::find(words, words + count, std::string_view("--")) - words);
}

int report(const Subcommand& command, const Error& error) {
  print_error(error.reason);
  return error.code == kBadInput ? command.usage_status : command.failure_status;
}

bool is_subcommand(std::string_view word) {
  return std::ranges::any_of(subcommands(), [&](const auto& each) { return each->name == word; });
}

bool is_control_command(std::string_view word) { return is_one_of(fs::words_after({}), word); }

// Turns the spellings that other programs have taught users into the ones that the parser knows.
void respell(std::vector<std::string>& words) {
  if (words.size() < 2) return;
  if (words[1] == "help") {
    words.erase(words.begin() + 1);
    if (words.size() == 1 || words[1] == "help" || words[1] == "version" ||
        words[1].starts_with('-')) {
      words = {words[0], "--help"};
    } else if (!is_subcommand(words[1]) && is_control_command(words[1])) {
      words.insert(words.begin() + 1, {"ctl", "help"});
    } else {
      words = {words[0], words[1], "--help"};
    }
  }
  if (words[1] == "version") words[1] = "--version";
  if (words[1] == "umount") words[1] = "unmount";
}

Error unknown_subcommand(const std::string& word) {
  if (is_control_command(word))
    return invalid("{0} is a control command: use hcafs ctl {0}, and see hcafs help {0}", word);
  std::vector<std::string> names = {"help", "version"};
  for (const auto& command : subcommands()) {
    if (!command->summary.empty()) names.emplace_back(command->name);
  }
  Error error = unknown("command", word, names);
  if (!error.reason.ends_with('?')) error.reason += "; hcafs help lists the commands";
  return error;
}

int run_subcommand(int count, char** words) {
  CLI::App program("Simulates RDMA adapters, and shows them as Linux does.", "hcafs");
  program.set_version_flag("--version", "hcafs " HCAFS_VERSION);
  program.require_subcommand(1);
  program.failure_message([](const CLI::App* app, const CLI::Error& error) {
    return printable(CLI::FailureMessage::simple(app, error));
  });
  program.footer(
      "hcafs help COMMAND describes one of these commands, or a control command.\n"
      "See also hcafs(1), hcafs-topology(5) and hcafs-control(5).");
  auto& all = subcommands();
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a->name < b->name; });
  const auto chosen = std::find_if(all.begin(), all.end(), [&](const auto& command) {
    return count > 1 && command->name == words[1];
  });
  for (const auto& command : all) {
    if (chosen == all.end() || command == *chosen) add_subcommand(program, *command);
  }
  if (chosen == all.end() && count > 1 && words[1][0] != '-') {
    print_error(unknown_subcommand(words[1]).reason);
    return kBadUsage;
  }
  const bool takes_rest = chosen != all.end() && !(*chosen)->rest_name.empty();
  const int parsed = takes_rest ? words_before_rest(count, words) : count;
  try {
    program.parse(parsed, words);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : chosen == all.end() ? kBadUsage : (*chosen)->usage_status;
  }
  if (chosen == all.end()) return kBadUsage;

  Subcommand& command = **chosen;
  if (takes_rest) command.rest = program.get_subcommands().front()->remaining();
  if (!command.rest.empty() && command.rest.front().starts_with('-')) {
    return report(command, bad_input(invalid("unknown option {}: see hcafs {} --help",
                                             command.rest.front(), command.name)));
  }
  // A "--" after the first plain word belongs to the rest.
  if (parsed < count)
    command.rest.insert(command.rest.end(), words + parsed + (command.rest.empty() ? 1 : 0),
                        words + count);
  log_to_standard_error();
  try {
    const Result<int> status = command.run();
    return status ? *status : report(command, status.error());
  } catch (const std::exception& error) {
    return report(command, {EIO, error.what()});
  }
}

int run_program(std::vector<std::string> words) {
  if (!words.empty() && ('/' + words[0]).ends_with('/' + std::string(kRuntimeName)))
    return run_as_runtime({words.begin() + 1, words.end()});
  respell(words);
  return run_subcommand(static_cast<int>(words.size()), argv_of(words).data());
}

}  // namespace
}  // namespace hcafs::tools

// NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory to say what was caught.
int main(int count, char** words) {
  try {
    return hcafs::tools::run_program({words, words + count});
  } catch (const std::exception& error) {
    hcafs::tools::print_error(error.what());
    return hcafs::tools::kFailed;
  }
}
