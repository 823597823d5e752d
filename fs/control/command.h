#pragma once

#include <concepts>
#include <functional>
#include <span>
#include <vector>

#include "fs/control/reply.h"
#include "fs/vfs/vfs.h"
#include "hw/fabric/fabric.h"
#include "hw/host/host.h"
#include "hw/topology/catalogue.h"
#include "hw/topology/cluster.h"
#include "hw/topology/quantities.h"
#include "hw/util/words.h"

namespace hcafs::fs {

// What the commands of all hosts know about the run of their simulation.
struct Timeline {
  // Whether a command has paused or resumed the clock.
  bool is_clock_chosen = false;
  // The target of the `clock advance` that is under way. It expires with that command's call.
  std::weak_ptr<Time> advance;
  // Goes back to the start. Each restore uses a copy. It is empty until the start has ended.
  hw::World::Slice restore;
  // The notes of the lines of the start, each after its origin.
  std::vector<std::string> setup_notes;
};

struct CommandTarget;

// The hosts that a command can name. A simulation with no cluster has one host, with no name.
class HostDirectory {
 public:
  HostDirectory() = default;
  virtual ~HostDirectory() = default;
  HostDirectory(const HostDirectory&) = delete;
  HostDirectory& operator=(const HostDirectory&) = delete;

  // Null if there is no cluster.
  [[nodiscard]] virtual const hw::Cluster* cluster() const = 0;
  // Builds the host if need be.
  virtual Result<const CommandTarget*> target(std::size_t index) = 0;
  // The roots of the hosts that have been built.
  [[nodiscard]] virtual std::vector<DentryPtr> roots() const = 0;
};

// What the commands of one host work on.
struct CommandTarget {
  hw::Host& host;
  hw::Fabric& fabric;
  Vfs& vfs;
  // The root of the host's own tree.
  DentryPtr root;
  HostDirectory& hosts;
  hw::Catalogue& catalogue;
  Timeline& timeline;
};

// One run of one command.
struct Context : CommandTarget {
  // The call that the command may park, and when it should do so if it has more to do. The call is
  // null if the command must run to its end.
  Call* call = nullptr;
  RealTime deadline = RealTime::max();
  Reply reply;

  template <typename... Args>
  void note(fmt::format_string<Args...> text, Args&&... args) {
    reply.notes.push_back(fmt::format(text, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void print(fmt::format_string<Args...> text, Args&&... args) {
    reply.output += fmt::format(text, std::forward<Args>(args)...);
  }
};

// What the audit needs to know about a command that strikes a program.
struct CommandEffects {
  bool may_hang = false;
  // Counters may jump, go back, or fail to be read.
  bool upsets_counters = false;
  // The host differs afterwards even if another command undoes this one.
  bool leaves_traces = true;
};

// A command that has been parsed. It looks up its names when it runs, and checks all that it can
// before it changes anything.
struct Action {
  template <std::invocable<Context&> Run>
  Action(Run work, CommandEffects declared = {}) : run(std::move(work)), effects(declared) {}

  std::function<Status(Context&)> run;
  CommandEffects effects;
};

// When a command may run.
enum class Scheduling : std::uint8_t {
  // It may follow `at` or `every`.
  kAllowed,
  // The same, and running it again cannot decide whether another line works. A rehearsal may
  // therefore skip its repeats.
  kIndependent,
  kRefused
};

// One row of the control language. It feeds the parser, `help` and the shell's completion.
struct Command {
  // One word or two.
  std::string_view name;
  // What follows the name. Capitals stand for values, and KEY= makes an option.
  std::string_view usage;
  std::string_view summary;
  Result<Action> (*parse)(Arguments&);
  Scheduling scheduling = Scheduling::kAllowed;
};

const std::vector<Command>& all_commands();

// Each lives in the file of the same name, and is listed in command.cpp.
std::span<const Command> port_commands();
std::span<const Command> traffic_commands();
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

// The `at`, `every` and `until` of a line. Each counts from the time that the line is given.
struct Timing {
  Duration first{};
  // Zero for a line that runs once.
  Duration period{};
  std::optional<Duration> last;
};

struct ParsedLine {
  const Command* command;
  Action action;
  // nullopt for a line that runs at once.
  std::optional<Timing> timing;
};

Result<ParsedLine> parse_line(std::span<const std::string> words);

// Takes the next word, and returns true if it is add.
inline Result<bool> parse_add_or_del(Arguments& arguments) {
  static constexpr Word<bool> kVerbs[] = {{"add", true}, {"del", false}};
  return parse_word(kVerbs, "action", TRY(arguments.next("add or del")));
}

}  // namespace hcafs::fs
