#include "fs/control/command.h"

#include <algorithm>

namespace hcafs::fs {
namespace {

std::string usage_of(const Command& command) {
  return fmt::format("{}{}{}", command.name, command.usage.empty() ? "" : " ", command.usage);
}

std::vector<std::string> first_words() {
  std::vector<std::string> names;
  for (const Command& command : all_commands()) {
    const std::string first = split(command.name, ' ').front();
    if (std::find(names.begin(), names.end(), first) == names.end()) names.push_back(first);
  }
  return names;
}

Result<std::vector<const Command*>> family_of(std::string_view first) {
  std::vector<const Command*> family;
  for (const Command& command : all_commands()) {
    if (same_word(split(command.name, ' ').front(), first)) family.push_back(&command);
  }
  if (family.empty()) return unknown("command", first, first_words());
  return family;
}

Result<Action> parse_help(Arguments& arguments) {
  const bool whole = !arguments.has_next();
  std::string text;
  for (const std::string& first :
       whole ? first_words()
             : std::vector{split(TRY(arguments.rest("COMMAND")) + " help", ' ').front()}) {
    for (const Command* command : TRY(family_of(first)))
      text += fmt::format("{}\n    {}\n", usage_of(*command), command->summary);
  }
  if (whole) {
    text +=
        "[at TIME] [every TIME [until TIME]] COMMAND\n    Runs COMMAND later, in simulated "
        "time.\n\n"
        "PORT is a device and a port number, such as mlx5_0/1. DEVICE is a name or a PCI address.\n"
        "PATH is relative to sys/class/infiniband, or to the mount if it starts with /.\n"
        "All three accept globs. In a cluster, each may start with a host, as in gpu03:mlx5_0/1.\n"
        "See hcafs-control(5).\n";
  }
  return [text](Context& context) {
    context.reply.output = text;
    return Status();
  };
}

constexpr Command kHelp = {"help", "[COMMAND]", "Describes one command, or all.", parse_help};

Result<const Command*> find_command(std::span<const std::string> words) {
  const auto family = TRY(family_of(words.front()));
  const Command* plain = nullptr;
  std::vector<std::string> seconds;
  for (const Command* command : family) {
    const auto names = split(command->name, ' ');
    if (names.size() == 1) {
      plain = command;
    } else if (words.size() > 1 && same_word(names[1], words[1])) {
      return command;
    } else {
      seconds.push_back(names[1]);
    }
  }
  if (plain != nullptr && (seconds.empty() || words.size() == 1 || !plain->usage.empty()))
    return plain;
  if (words.size() == 1)
    return invalid("{} takes one of {}", lower_case(words.front()), join(seconds, ", "));
  return unknown(lower_case(words.front()) + " command", words[1], seconds);
}

// Takes "KEYWORD TIME" off the front of `words`, if it is there.
Result<std::optional<Duration>> take_time(std::span<const std::string>& words,
                                          std::string_view keyword) {
  if (words.empty() || !same_word(words.front(), keyword)) return std::nullopt;
  if (words.size() < 2) return invalid("{} needs a time", keyword);
  const Duration time = TRY(hw::parse_duration(words[1]).at(keyword));
  words = words.subspan(2);
  return time;
}

Result<std::optional<Timing>> take_timing(std::span<const std::string>& words) {
  const auto at = TRY(take_time(words, "at"));
  const auto every = TRY(take_time(words, "every"));
  const auto until = every ? TRY(take_time(words, "until")) : std::nullopt;
  if (!at && !every) return std::nullopt;
  if (every && *every < std::chrono::milliseconds(1))
    return invalid("the interval of every must be 1ms or more");
  const Duration period = every.value_or(Duration());
  if (until && *until < at.value_or(period))
    return invalid("the until time is before the command's first run");
  return Timing{at.value_or(period), period, until};
}

}  // namespace

const std::vector<Command>& all_commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> rows;
    for (const auto group :
         {port_commands(), traffic_commands(), subnet_commands(), netdev_commands(),
          file_commands(), fault_commands(), clock_commands(), queue_commands(), device_commands(),
          virtual_commands(), testing_commands(), health_commands(), ice_commands()}) {
      rows.insert(rows.end(), group.begin(), group.end());
    }
    rows.push_back(kHelp);
    return rows;
  }();
  return all;
}

Result<ParsedLine> parse_line(std::span<const std::string> words) {
  const std::optional<Timing> timing = TRY(take_timing(words));
  if (words.empty()) return invalid("a command is missing");
  const Command* command = TRY(find_command(words));
  const auto parse = [&]() -> Result<Action> {
    Arguments arguments =
        TRY(Arguments::sort(words.subspan(split(command->name, ' ').size()), command->usage));
    Result<Action> action = command->parse(arguments);
    // A misspelt option explains more than what its absence led to.
    const Status finished = arguments.finish();
    if (!finished && (action || arguments.has_unknown_option())) return finished.error();
    return action;
  };
  Result<Action> action = parse();
  if (!action)
    return failure(action.code(), "{} (usage: {})", action.error().reason, usage_of(*command));
  if (timing && command->scheduling == Scheduling::kRefused)
    return invalid("{} cannot be scheduled", command->name);
  return ParsedLine{command, std::move(action).take(), timing};
}

}  // namespace hcafs::fs
