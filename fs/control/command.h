#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fs/vfs/vfs.h"
#include "hw/base/words.h"
#include "hw/fabric/fabric.h"
#include "hw/host/host.h"
#include "hw/topology/catalogue.h"
#include "hw/topology/quantities.h"

namespace hcafs::fs {

// What the reply to `wait` waits for.
struct PendingWait {
  std::shared_ptr<ReadWatch> watch;
  std::uint64_t reads = 0;
  RealTime deadline;
  std::string path;
};

// What commands work on.
struct Context {
  hw::Host& host;
  hw::Fabric& fabric;
  Vfs& vfs;
  hw::Catalogue& catalogue;
  // What the running command wants its user to know, though it succeeds.
  std::vector<std::string> notes;
  // A command has said whether the clock runs.
  bool clock_chosen = false;
  // The call that the running command may park, and when it should if it has more to do. Null for
  // a command that must run to its end.
  Call* call = nullptr;
  RealTime deadline = RealTime::max();
  // The target of the `clock advance` that is under way. It ends with that command's call.
  std::weak_ptr<Time> advance;
  // Empty until the host has started, and while it starts again.
  std::function<Status()> restore;

  template <typename... Args>
  void note(fmt::format_string<Args...> text, Args&&... args) {
    notes.push_back(fmt::format(text, std::forward<Args>(args)...));
  }
  void emit(const hw::Event& event) { host.world().emit(event); }
};

// A command that has been parsed. It looks up its names when it runs, under the host's change lock,
// and checks all it can before it changes anything. It gives its output, which is mostly empty.
using Action = std::function<TextResult(Context&)>;

// One row of the control language. It feeds the parser, `help` and the shell's completion.
struct Command {
  // One word or two.
  std::string_view name;
  // What follows the name. Capitals stand for values, and KEY= makes an option.
  std::string_view usage;
  std::string_view summary;
  Result<Action> (*parse)(Arguments&);
  // It may follow `at` or `every`.
  bool schedulable = true;
  // Running it again cannot decide whether another line works, so a rehearsal may skip repeats.
  bool self_contained = false;
  // The names of the plain words that it replies with, for ctl --json. Words with = name
  // themselves.
  std::optional<std::string_view> reply;
};

const std::vector<Command>& all_commands();

// Each lives in the file of the same name, and is listed in command.cpp.
std::span<const Command> port_commands();
std::span<const Command> subnet_commands();
std::span<const Command> netdev_commands();
std::span<const Command> file_commands();
std::span<const Command> fault_commands();
std::span<const Command> clock_commands();
std::span<const Command> device_commands();
std::span<const Command> health_commands();
std::span<const Command> virtual_commands();
std::span<const Command> testing_commands();
std::span<const Command> ice_commands();
std::span<const Command> queue_commands();

struct ParsedCommand {
  const Command* command = nullptr;
  Action action;
};

Result<ParsedCommand> parse_command(std::span<const std::string> words);

// Takes the next word. True for add.
inline Result<bool> parse_add_or_del(Arguments& arguments) {
  static constexpr Word<bool> kVerbs[] = {{"add", true}, {"del", false}};
  return parse_word(kVerbs, "action", TRY(arguments.next("add or del")));
}

inline TextResult no_output(const Status& status) {
  return status ? TextResult("") : status.error();
}

}  // namespace hcafs::fs
