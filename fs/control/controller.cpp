#include "fs/control/controller.h"

#include <spdlog/spdlog.h>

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
                              const std::function<TextResult()>& work) {
  static const ComponentSubject control(nullptr, "/control");
  return context_.vfs.gate().pass(call, {"control", control, line}, std::nullopt,
                                  [&](const Fault*) { return work(); });
}

Status Controller::schedule(Agenda::Item item, Action action, const std::string& origin) {
  hw::World& world = context_.host.world();
  if (world.agenda.size() >= kMaxScheduled)
    return failure(ENOSPC, "more than the limit of {} scheduled lines", kMaxScheduled);
  if (rehearsal_ && item.period != Duration::zero()) {
    const auto runs = std::min((item.last - item.due) / item.period,
                               static_cast<Duration::rep>(rehearsal_->runs_of_each));
    item.last = item.due + runs * item.period;
  }
  if (rehearsal_)
    rehearsal_->horizon =
        std::max(rehearsal_->horizon, std::min(item.last, item.due + item.period));
  item.run = [this, &world, action = std::move(action), origin, line = item.line] {
    Call call;
    const TextResult reply = traced(call, line, [&] { return action(context_); });
    context_.notes.clear();
    if (reply) return;
    if (!rehearsal_) {
      world.emit({hw::event::ScheduledLineFailed{line, reply.error().reason}});
      spdlog::warn("{}: {}", origin.empty() ? line : origin, reply.error().reason);
    } else if (rehearsal_->outcome) {
      rehearsal_->outcome = reply.error().at(fmt::format(
          "{}: at {}s", origin, std::chrono::duration<double>(world.clock.now()).count()));
    }
  };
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
  TRY(schedule(std::move(*item), std::move(parsed.action), line.origin));
  return "";
}

TextResult Controller::execute(std::string_view line) {
  Call call;
  return execute(call, line);
}

TextResult Controller::execute(Call& call, std::string_view line) {
  if (line.empty()) return "";
  TextResult reply = context_.host.change([&]() -> TextResult {
    context_.host.catch_up();
    std::string output =
        TRY(traced(call, line, [&] { return execute_now({.text = std::string(line)}); }));
    for (const std::string& note : context_.notes) output += "note: " + note + '\n';
    return output;
  });
  spdlog::debug("control {}: {}", quoted_excerpt(line), reply ? "ok" : reply.error().reason);
  return reply;
}

Status Controller::execute(const std::vector<SourceLine>& lines) {
  for (const SourceLine& line : lines) {
    TRY(context_.host.change([&] { return execute_now(line); }).at(line.origin));
    if (!context_.notes.empty() && !rehearsal_)
      spdlog::warn("{}: {}", line.origin, context_.notes.front());
  }
  return {};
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
