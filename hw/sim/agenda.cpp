#include "hw/sim/agenda.h"

#include "hw/util/exceptions.h"

namespace hcafs {
namespace {

bool is_cancelled(const Agenda::Item& item) { return item.ticket && item.ticket->expired(); }

}  // namespace

void Agenda::hold_clock() {
  if (!is_running_) clock_.hold_at(next_due().value_or(Time::max()));
}

void Agenda::add(Item item) {
  constexpr std::size_t kFewestToSweep = 64;
  const std::pair order(item.due, added_++);
  Items& items = item.line.empty() ? steps_ : lines_;
  items.emplace(order, std::move(item));
  if (steps_.size() >= sweep_at_) {
    std::erase_if(steps_, [](const auto& step) { return is_cancelled(step.second); });
    sweep_at_ = 2 * steps_.size() + kFewestToSweep;
  }
  hold_clock();
}

std::optional<Time> Agenda::next_due() const {
  const auto first_of = [](const Items& items) {
    return items.empty() ? Time::max() : items.begin()->second.due;
  };
  const Time due = std::min(first_of(lines_), first_of(steps_));
  return due > kEndOfTime ? std::nullopt : std::optional(due);
}

UInt128 Agenda::runs_until(Time time) const {
  UInt128 runs = 0;
  for (const Items* items : {&lines_, &steps_}) {
    for (const auto& [order, item] : *items) {
      if (item.due > time) break;
      if (!is_cancelled(item)) ++runs;
      if (item.period != Duration::zero())
        runs += static_cast<UInt128>((std::min(time, item.last) - item.due) / item.period);
    }
  }
  return runs;
}

bool Agenda::run_next(Time time, bool steps_only) {
  const bool is_step = steps_only || lines_.empty() ||
                       (!steps_.empty() && steps_.begin()->first < lines_.begin()->first);
  Items& items = is_step ? steps_ : lines_;
  if (items.empty() || items.begin()->second.due > time) return false;

  auto entry = items.extract(items.begin());
  const Item item = entry.mapped();
  if (item.period != Duration::zero() && item.due + item.period <= item.last) {
    entry.key().first = entry.mapped().due = item.due + item.period;
    items.insert(std::move(entry));
  }
  is_running_ = true;
  clock_.advance_to(item.due);
  if (!is_cancelled(item)) static_cast<void>(contain_exceptions("a scheduled step", item.run));
  is_running_ = false;
  hold_clock();
  return true;
}

bool Agenda::run_until(Time time, RealTime deadline) {
  while (run_next(time, false) && RealTime::clock::now() < deadline) continue;
  return next_due().value_or(Time::max()) > time;
}

void Agenda::run_steps() {
  for (const Time now = clock_.now(); run_next(now, true);) continue;
}

std::vector<Agenda::Item> Agenda::lines() const {
  std::vector<Item> found;
  found.reserve(lines_.size());
  for (const auto& [order, item] : lines_) found.push_back(item);
  return found;
}

void Agenda::drop_lines() {
  lines_.clear();
  hold_clock();
}

void Agenda::clear() {
  steps_.clear();
  drop_lines();
}

}  // namespace hcafs
