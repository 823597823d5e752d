#include "fs/control/controller.h"

#include "hw/base/exceptions.h"
#include "hw/base/log.h"

namespace hcafs::fs {
namespace {

constexpr std::size_t kMaxScheduled = 100'000;

// Takes "KEYWORD TIME" off the front of `words`, if it is there.
Result<std::optional<Duration>> take_timing(std::span<const std::string>& words,
                                            std::string_view keyword) {
  if (words.empty() || !same_word(words.front(), keyword)) return std::nullopt;
  if (words.size() < 2) return invalid("{} needs a time", keyword);
  const Duration time = TRY(hw::parse_duration(words[1]).at(keyword));
  words = words.subspan(2);
  return time;
}

// Nothing for a line that runs now.
Result<std::optional<Agenda::Item>> take_schedule(std::span<const std::string>& words, Time now) {
  const auto at = TRY(take_timing(words, "at"));
  const auto every = TRY(take_timing(words, "every"));
  const auto until = every ? TRY(take_timing(words, "until")) : std::nullopt;
  if (!at && !every) return std::nullopt;
  if (every && *every < std::chrono::milliseconds(1)) return invalid("every takes 1ms or more");
  Agenda::Item item{.period = every.value_or(Duration())};
  item.due = now + at.value_or(item.period);
  if (until) item.last = now + *until;
  if (item.last < item.due) return invalid("the line would end before its first run");
  return item;
}

}  // namespace

TextResult Controller::traced(Call& call, std::string_view line,
                              const std::function<TextResult()>& work) const {
  static const ComponentSubject control(nullptr, "/control");
  return context_.vfs.gate().pass(
      call, {"control", control, line}, std::nullopt, [&](const Fault*) -> TextResult {
        TextResult reply = "";
        TRY(contain_exceptions(quoted_excerpt(line), [&] { reply = work(); }));
        return reply;
      });
}

struct Controller::ScheduledLine {
  ParsedCommand command;
  std::string text;
  std::string origin;
  std::uint64_t runs = 0;
  // The world's, at its last run.
  std::uint64_t generation = 0;
  bool has_failed = false;
};

void Controller::run_scheduled(ScheduledLine& line) {
  constexpr unsigned kMostWarnings = 10;
  hw::World& world = context_.host.world();
  const bool same_names = std::exchange(line.generation, world.generation()) == world.generation();
  if (rehearsal_ && (!rehearsal_->outcome ||
                     (++line.runs > 2 && same_names && line.command.command->self_contained)))
    return;
  // It may run in the middle of a command, whose notes are that command's own.
  std::vector<std::string> outer_notes = std::exchange(context_.notes, {});
  Call call;
  const TextResult reply = traced(call, line.text, [&] { return line.command.action(context_); });
  context_.notes = std::move(outer_notes);
  if (reply) return;
  if (rehearsal_) {
    rehearsal_->outcome = reply.error().at(fmt::format(
        "{}: at {}s", line.origin, std::chrono::duration<double>(world.clock.now()).count()));
    return;
  }
  world.emit({hw::event::ScheduledLineFailed{line.text, reply.error().reason}});
  if (std::exchange(line.has_failed, true) || warnings_ == kMostWarnings) return;
  ++warnings_;
  log_warning("{}: {} (further failures show only in events)",
              line.origin.empty() ? line.text : line.origin, reply.error().reason);
}

Status Controller::schedule(Agenda::Item item, ParsedCommand command, const std::string& origin) {
  hw::World& world = context_.host.world();
  if (world.agenda.line_count() >= kMaxScheduled)
    return failure(ENOSPC, "more than the limit of {} scheduled lines", kMaxScheduled);
  if (rehearsal_ && item.period != Duration::zero()) {
    const auto runs = std::min((item.last - item.due) / item.period,
                               static_cast<Duration::rep>(rehearsal_->runs_of_each));
    item.last = item.due + runs * item.period;
  }
  if (rehearsal_)
    rehearsal_->horizon =
        std::max(rehearsal_->horizon, std::min(item.last, item.due + item.period));
  const auto line =
      std::make_shared<ScheduledLine>(ScheduledLine{std::move(command), item.line, origin});
  item.run = [this, line] { run_scheduled(*line); };
  world.agenda.add(std::move(item));
  return {};
}

TextResult Controller::execute_now(const SourceLine& line) {
  context_.notes.clear();
  const std::vector<std::string> all = TRY(split_words(line.text));
  if (all.empty()) return "";
  std::span<const std::string> words = all;
  auto item = TRY(take_schedule(words, context_.host.world().clock.now()));
  ParsedCommand parsed = TRY(parse_command(words));
  if (!item) return parsed.action(context_);
  if (!parsed.command->schedulable) return invalid("{} cannot be scheduled", parsed.command->name);
  for (const std::string& word : all) item->line += (item->line.empty() ? "" : " ") + as_word(word);
  TRY(schedule(std::move(*item), std::move(parsed), line.origin));
  return "";
}

TextResult Controller::reply_to(Call& call, std::string_view line) {
  std::string output =
      TRY(traced(call, line, [&] { return execute_now({.text = std::string(line)}); }));
  for (const std::string& note : context_.notes) output += "note: " + note + '\n';
  log_debug("control {}: ok", quoted_excerpt(line));
  return output;
}

TextResult Controller::execute(std::string_view line) {
  Call call;
  return execute(call, line, RealTime::max());
}

TextResult Controller::execute(Call& call, std::string_view line, RealTime deadline) {
  if (line.empty()) return "";
  return context_.host.change([&] {
    context_.call = deadline == RealTime::max() ? nullptr : &call;
    context_.deadline = deadline;
    TextResult reply = reply_to(call, line);
    context_.call = nullptr;
    context_.deadline = RealTime::max();
    if (!reply && reply.code() != kParked)
      log_debug("control {}: {}", quoted_excerpt(line), reply.error().reason);
    return reply;
  });
}

Status Controller::execute(const std::vector<SourceLine>& lines) {
  for (const SourceLine& line : lines) {
    Call call;
    const auto run = [&] {
      TextResult reply = traced(call, line.text, [&] { return execute_now(line); });
      // Under `restore` this change lies inside another, which would catch up only at its end.
      context_.host.catch_up();
      return reply;
    };
    TRY(context_.host.change(run).at(line.origin));
    if (context_.notes.empty() || rehearsal_) continue;
    // Not a warning: under `run` that would land among the output of the program under test.
    log_info("{}",
             setup_notes_.emplace_back(fmt::format("{}: {}", line.origin, context_.notes.front())));
  }
  return {};
}

Status Controller::execute_anew(const std::vector<SourceLine>& lines) {
  context_.call = nullptr;
  context_.deadline = RealTime::max();
  context_.clock_chosen = false;
  setup_notes_.clear();
  Status outcome = execute(lines);
  context_.notes.clear();
  return outcome;
}

Status Controller::rehearse(const std::vector<SourceLine>& lines) {
  constexpr std::size_t kRunsInAll = 20'000;
  Rehearsal& rehearsal =
      rehearsal_.emplace(Rehearsal{.runs_of_each = 1 + kRunsInAll / (lines.size() + 1)});
  TRY(execute(lines));
  hw::World& world = context_.host.world();
  return context_.host.change([&] {
    world.agenda.run_until(rehearsal.horizon, world.clock, ~0ULL);
    return rehearsal.outcome;
  });
}

}  // namespace hcafs::fs
