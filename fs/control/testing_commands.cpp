#include "fs/control/command.h"
#include "fs/control/select.h"

namespace hcafs::fs {
namespace {

Result<Action> parse_restore(Arguments& /*arguments*/) {
  return [](Context& context) -> TextResult {
    if (!context.restore)
      return invalid("restore cannot be part of the start that it goes back to");
    if (context.call != nullptr && !context.advance.expired()) return context.call->park();
    std::function<Status()> restore = std::exchange(context.restore, nullptr);
    const Status outcome = restore();
    context.restore = std::move(restore);
    return no_output(outcome);
  };
}

// A write that waited would hold the inode's lock, so the control file has the reply wait.
Result<Action> parse_wait_for_reads(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PATH"));
  std::uint64_t reads = 0;
  Duration timeout = std::chrono::seconds(10);
  TRY(arguments.option("reads", reads, number_in(1, ~0ULL)));
  TRY(arguments.option("timeout", timeout, hw::parse_duration));
  if (reads == 0) return invalid("reads= is missing");
  return [=](Context& context) -> TextResult {
    if (context.call == nullptr) return invalid("wait works only on a running host");
    const auto watch = std::make_shared<ReadWatch>();
    for (const DentryPtr& match : TRY(select_dentries(context, pattern))) {
      const auto target = followed(match);
      if (!target) continue;
      watch->keys.insert((*target)->key);
      // A class holds only links to its devices.
      if (!(*target)->path().starts_with("/sys/class/")) continue;
      const auto members = expand(*target, "*");
      for (const DentryPtr& member : members ? *members : std::vector<DentryPtr>()) {
        if (const auto device = followed(member)) watch->keys.insert((*device)->key);
      }
    }
    context.vfs.gate().watch(watch);
    context.call->memory<std::optional<PendingWait>>() =
        PendingWait{watch, reads, RealTime::clock::now() + timeout, pattern};
    return "";
  };
}

constexpr Command kTestingCommands[] = {
    {"restore", "", "Goes back to the state at the start, the clock too.", parse_restore, false},
    {"wait", "PATH reads=N [timeout=TIME]", "Replies once the path has been read that often again.",
     parse_wait_for_reads, false},
};

}  // namespace

std::span<const Command> testing_commands() { return kTestingCommands; }

}  // namespace hcafs::fs
