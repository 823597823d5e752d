#include "fs/control/command.h"

namespace hcafs::fs {
namespace {

Result<Action> parse_clock(Arguments& /*arguments*/) {
  return [](Context& context) -> Status {
    const Clock& clock = context.host.world().clock;
    const std::string state = clock.is_paused() ? "paused" : "running";
    const Time now = clock.now();
    const double speed = static_cast<double>(clock.speed()) / kMillion;
    context.print("{} {} speed={}\n", format_seconds(now), state, speed);
    context.reply.facts = {
        {"time", std::chrono::duration<double>(now).count()}, {"clock", state}, {"speed", speed}};
    if (clock.speed() % kMillion == 0) context.reply.facts.back().second = clock.speed() / kMillion;
    return {};
  };
}

Result<Time> advance_target(const hw::World& world, Duration span) {
  constexpr std::uint64_t kMaxRuns = 200'000;
  const Time target = world.clock.now() + span;
  if (target > kEndOfTime) return invalid("the clock stops at 100 years");
  if (world.agenda.runs_until(target) > kMaxRuns) {
    return failure(
        E2BIG, "that would run more than the limit of {} scheduled lines: advance in smaller steps",
        kMaxRuns);
  }
  return target;
}

// It parks between slices. If its caller is killed, the clock stays where it has got to.
Status advance_clock(Context& context, Duration span) {
  hw::World& world = context.host.world();
  Call* const call = context.call;
  std::shared_ptr<Time> unparked;
  auto& target = call != nullptr ? call->memory<std::shared_ptr<Time>>() : unparked;
  if (!target) {
    // Two advances add up, so the second starts where the first ends.
    if (call != nullptr && !context.timeline.advance.expired()) return call->park();
    context.timeline.advance = target = std::make_shared<Time>(TRY(advance_target(world, span)));
  }
  if (!world.agenda.run_until(*target, context.deadline) && call != nullptr)
    return call->park(RealTime::clock::now());
  world.clock.advance_to(*std::exchange(target, nullptr));
  return {};
}

Result<Action> parse_advance(Arguments& arguments) {
  const Duration span = TRY(hw::parse_duration(TRY(arguments.rest("TIME"))));
  return [span](Context& context) { return advance_clock(context, span); };
}

Result<Action> parse_pause(Arguments& /*arguments*/) {
  return [](Context& context) -> Status {
    context.host.world().clock.pause();
    context.timeline.is_clock_chosen = true;
    context.host.world().emit({hw::event::ClockPaused()});
    return {};
  };
}

Result<Action> parse_resume(Arguments& /*arguments*/) {
  return [](Context& context) -> Status {
    context.host.world().emit({hw::event::ClockResumed()});
    context.host.world().clock.resume();
    context.timeline.is_clock_chosen = true;
    return {};
  };
}

Result<Action> parse_speed(Arguments& arguments) {
  const std::uint64_t speed = TRY(hw::parse_factor(TRY(arguments.next("FACTOR"))));
  return [speed](Context& context) -> Status {
    context.host.world().clock.set_speed(speed);
    context.host.world().emit({hw::event::ClockSpeedSet{speed}});
    return {};
  };
}

Result<Action> parse_schedule(Arguments& arguments) {
  const bool clear = arguments.flag("clear");
  return [clear](Context& context) -> Status {
    Agenda& agenda = context.host.world().agenda;
    if (clear) agenda.drop_lines();
    for (const Agenda::Item& item : agenda.lines())
      context.print("{} {}\n", format_seconds(item.due), item.line);
    return {};
  };
}

constexpr Command kClockCommands[] = {
    {"clock", "", "Shows the simulated time.", parse_clock},
    {"clock advance", "TIME", "Jumps ahead, running scheduled lines in order on the way.",
     parse_advance, Scheduling::kRefused},
    {"clock pause", "", "Stops simulated time.", parse_pause},
    {"clock resume", "", "Lets simulated time run.", parse_resume},
    {"clock speed", "FACTOR", "Sets how fast simulated time runs: 60 is a minute each second.",
     parse_speed},
    {"schedule", "[clear]", "Lists the scheduled commands. With clear, cancels them.",
     parse_schedule},
};

}  // namespace

std::span<const Command> clock_commands() { return kClockCommands; }

}  // namespace hcafs::fs
