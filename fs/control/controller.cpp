#include "fs/control/controller.h"

#include "hw/util/exceptions.h"
#include "hw/util/log.h"

namespace hcafs::fs {

bool is_scheduled(std::string_view line) {
  const auto words = split_words(line);
  return words && !words->empty() &&
         (same_word(words->front(), "at") || same_word(words->front(), "every"));
}

constexpr std::size_t kRehearsedRuns = 20'000;

Rehearsal::Rehearsal(std::size_t line_count)
    : runs_of_each_(static_cast<Duration::rep>(1 + kRehearsedRuns / (line_count + 1))) {}

void Rehearsal::admit(Agenda::Item& item) {
  if (item.period != Duration::zero())
    item.last =
        item.due + std::min((item.last - item.due) / item.period, runs_of_each_) * item.period;
  horizon_ = std::max(horizon_, std::min(item.last, item.due + item.period));
}

Status Rehearsal::finish(hw::World& world) {
  return world.change([&] {
    world.agenda.run_until(horizon_);
    return outcome_;
  });
}

struct Controller::ScheduledLine {
  ParsedLine parsed;
  std::string text;
  std::string origin;
  Rehearsal* rehearsal;
  std::uint64_t runs = 0;
  // The world's generation at the line's last run.
  std::uint64_t generation = 0;
  bool has_failed = false;
};

Status Controller::traced(Call& call, std::string_view line,
                          const std::function<Status()>& work) const {
  const ComponentSubject control(nullptr, "/control", target_.host.spec().name);
  return target_.vfs.gate().pass(
      call, {"control", control, line}, std::nullopt, [&](const Fault*) -> Status {
        Status outcome;
        TRY(contain_exceptions(quoted_excerpt(line), [&] { outcome = work(); }));
        return outcome;
      });
}

void Controller::run_scheduled(ScheduledLine& line) {
  constexpr unsigned kMostWarnings = 10;
  hw::World& world = target_.host.world();
  const bool has_same_names =
      std::exchange(line.generation, world.generation()) == world.generation();
  const bool is_needless = ++line.runs > 2 && has_same_names &&
                           line.parsed.command->scheduling == Scheduling::kIndependent;
  if (line.rehearsal != nullptr && (line.rehearsal->has_failed() || is_needless)) return;
  Call call;
  Context context{target_};
  const Status outcome = traced(call, line.text, [&] { return line.parsed.action.run(context); });
  if (outcome) return;
  if (line.rehearsal != nullptr) {
    return line.rehearsal->fail(outcome.error().at(fmt::format(
        "{}: at {}s", line.origin, std::chrono::duration<double>(world.clock.now()).count())));
  }
  world.emit({hw::event::ScheduledLineFailed{line.text, outcome.error().reason}});
  if (std::exchange(line.has_failed, true) || warnings_ == kMostWarnings) return;
  ++warnings_;
  log_warning("{}: {} (further failures show only in events)",
              line.origin.empty() ? line.text : line.origin, outcome.error().reason);
}

Status Controller::run_or_schedule(Context& context, const SourceLine& line, Rehearsal* rehearsal) {
  constexpr std::size_t kMaxScheduled = 100'000;
  const std::vector<std::string> words = TRY(split_words(line.text));
  if (words.empty()) return {};
  ParsedLine parsed = TRY(parse_line(words));
  if (!parsed.timing) return parsed.action.run(context);

  hw::World& world = target_.host.world();
  if (world.agenda.line_count() >= kMaxScheduled)
    return failure(ENOSPC, "more than the limit of {} scheduled lines", kMaxScheduled);
  const Timing timing = *parsed.timing;
  const Time now = world.clock.now();
  Agenda::Item item{.due = now + timing.first,
                    .period = timing.period,
                    .last = timing.last ? now + *timing.last : kEndOfTime};
  if (item.last < item.due) return invalid("the until time is before the command's first run");
  for (const std::string& word : words) item.line += (item.line.empty() ? "" : " ") + as_word(word);
  if (rehearsal != nullptr) rehearsal->admit(item);
  const auto scheduled = std::make_shared<ScheduledLine>(
      ScheduledLine{std::move(parsed), item.line, line.origin, rehearsal});
  item.run = [this, scheduled] { run_scheduled(*scheduled); };
  world.agenda.add(std::move(item));
  return {};
}

Result<Reply> Controller::execute(std::string_view line) {
  Call call;
  return execute(call, line, RealTime::max());
}

Result<Reply> Controller::execute(Call& call, std::string_view line, RealTime deadline) {
  if (line.empty()) return Reply();
  Context context{target_, deadline == RealTime::max() ? nullptr : &call, deadline};
  const Status outcome = target_.host.world().change([&] {
    return traced(call, line,
                  [&] { return run_or_schedule(context, {.text = std::string(line)}, nullptr); });
  });
  if (!outcome.is_parked())
    log_debug("control {}: {}", quoted_excerpt(line), outcome ? "ok" : outcome.error().reason);
  if (!outcome) return outcome.error();
  return std::move(context.reply);
}

Status Controller::execute_in_flashback(const SourceLine& line) {
  Context context{target_};
  return run_or_schedule(context, line, nullptr).at(line.origin);
}

Status Controller::execute_at_start(const SourceLine& line, Rehearsal* rehearsal) {
  hw::World& world = target_.host.world();
  Call call;
  Context context{target_};
  const auto run = [&] {
    Status outcome =
        traced(call, line.text, [&] { return run_or_schedule(context, line, rehearsal); });
    // During a restore this change lies inside another, which would catch up only at its end.
    world.catch_up();
    return outcome;
  };
  TRY(world.change(run).at(line.origin));
  if (context.reply.notes.empty() || rehearsal != nullptr) return {};
  // A warning would land among the output of the program under test.
  log_info("{}", target_.timeline.setup_notes.emplace_back(
                     fmt::format("{}: {}", line.origin, context.reply.notes.front())));
  return {};
}

}  // namespace hcafs::fs
