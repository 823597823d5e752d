#include "hw/base/agenda.h"

#include "hw/base/exceptions.h"

namespace hcafs {
namespace {

bool is_called_off(const Agenda::Item& item) { return item.ticket && item.ticket->expired(); }

}  // namespace

Agenda::Items* Agenda::State::earliest(bool steps_only) {
  if (steps_only || lines.empty()) return steps.empty() ? nullptr : &steps;
  return !steps.empty() && steps.begin()->first < lines.begin()->first ? &steps : &lines;
}

Time Agenda::State::next_due() const {
  const auto first_of = [](const Items& items) {
    return items.empty() ? Time::max() : items.begin()->second.due;
  };
  return std::min(first_of(lines), first_of(steps));
}

void Agenda::hold_clock(const State& state) const {
  if (held_ != nullptr && !state.is_running) held_->hold_at(state.next_due());
}

void Agenda::add(Item item) {
  constexpr std::size_t kFewestToSweep = 64;
  // Destroyed once the lock is free.
  std::vector<Items::node_type> swept;
  state_.with([&](State& state) {
    const std::pair order(item.due, state.added++);
    Items& items = item.line.empty() ? state.steps : state.lines;
    items.emplace(order, std::move(item));
    if (state.steps.size() >= state.sweep_at) {
      for (auto step = state.steps.begin(); step != state.steps.end();) {
        const auto current = step++;
        if (is_called_off(current->second)) swept.push_back(state.steps.extract(current));
      }
      state.sweep_at = 2 * state.steps.size() + kFewestToSweep;
    }
    hold_clock(state);
  });
}

std::optional<Time> Agenda::next_due() const {
  const Time due = state_.with([](const State& state) { return state.next_due(); });
  return due > kEndOfTime ? std::nullopt : std::optional(due);
}

UInt128 Agenda::runs_until(Time time) const {
  return state_.with([&](const State& state) {
    UInt128 runs = 0;
    for (const Items* items : {&state.lines, &state.steps}) {
      for (const auto& [order, item] : *items) {
        if (item.due > time) break;
        if (!is_called_off(item)) ++runs;
        if (item.period != Duration::zero())
          runs += static_cast<UInt128>((std::min(time, item.last) - item.due) / item.period);
      }
    }
    return runs;
  });
}

bool Agenda::run_next(Time time, Clock& clock, bool steps_only) {
  const auto item = state_.with([&](State& state) -> std::optional<Item> {
    Items* items = state.earliest(steps_only);
    if (items == nullptr || items->begin()->second.due > time) return std::nullopt;
    auto entry = items->extract(items->begin());
    Item taken = entry.mapped();
    if (taken.period != Duration::zero() && taken.due + taken.period <= taken.last) {
      entry.key().first = entry.mapped().due = taken.due + taken.period;
      items->insert(std::move(entry));
    }
    state.is_running = true;
    return taken;
  });
  if (!item) return false;
  clock.advance_to(item->due);
  if (!is_called_off(*item)) static_cast<void>(contain_exceptions("a scheduled step", item->run));
  state_.with([&](State& state) {
    state.is_running = false;
    hold_clock(state);
  });
  return true;
}

bool Agenda::run_until(Time time, Clock& clock, std::uint64_t most, RealTime deadline) {
  for (; most > 0 && run_next(time, clock, false) && RealTime::clock::now() < deadline; --most)
    continue;
  return next_due().value_or(Time::max()) > time;
}

void Agenda::run_steps(Clock& clock) {
  for (const Time now = clock.now(); run_next(now, clock, true);) continue;
}

std::vector<Agenda::Item> Agenda::lines() const {
  return state_.with([](const State& state) {
    std::vector<Item> found;
    for (const auto& [order, item] : state.lines) found.push_back(item);
    return found;
  });
}

std::size_t Agenda::line_count() const {
  return state_.with([](const State& state) { return state.lines.size(); });
}

std::size_t Agenda::size() const {
  return state_.with([](const State& state) { return state.lines.size() + state.steps.size(); });
}

void Agenda::drop_lines() {
  state_.with([&](State& state) {
    state.lines.clear();
    hold_clock(state);
  });
}

void Agenda::clear() {
  state_.with([](State& state) { return std::exchange(state.steps, {}); });
  drop_lines();
}

}  // namespace hcafs
