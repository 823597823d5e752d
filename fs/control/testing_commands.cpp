#include "fs/control/command.h"
#include "fs/control/select.h"

namespace hcafs::fs {
namespace {

Result<Action> parse_restore(Arguments& /*arguments*/) {
  return [](Context& context) -> Status {
    if (!context.timeline.restore)
      return invalid(
          "restore cannot be a start-up command, because it returns to the state after start-up");
    Call* const call = context.call;
    std::shared_ptr<const Status> unparked;
    auto& outcome = call != nullptr ? call->memory<std::shared_ptr<const Status>>() : unparked;
    if (!outcome) {
      if (call != nullptr && !context.timeline.advance.expired()) return call->park();
      outcome = context.host.world().begin_long_change(context.timeline.restore, context.deadline);
    }
    if (outcome->is_parked()) return outcome->error();
    return *std::exchange(outcome, nullptr);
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
  return [=](Context& context) -> Status {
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
    context.reply.wait = PendingWait{watch, reads, RealTime::clock::now() + timeout, pattern};
    return {};
  };
}

constexpr Command kTestingCommands[] = {
    {"restore", "", "Restores the state that the simulation had at the start, including the clock.",
     parse_restore, Scheduling::kRefused},
    {"wait", "PATH reads=N [timeout=TIME]", "Waits until PATH has been read N more times.",
     parse_wait_for_reads, Scheduling::kRefused},
};

}  // namespace

std::span<const Command> testing_commands() { return kTestingCommands; }

}  // namespace hcafs::fs
