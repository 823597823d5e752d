#include "hw/base/agenda.h"

#include <algorithm>

namespace hcafs {

void Agenda::add(Item item) {
  state_.with([&](State& state) {
    const std::pair order(item.due, state.added++);
    state.items.emplace(order, std::move(item));
  });
}

std::optional<Time> Agenda::next_due() const {
  return state_.with([](const State& state) -> std::optional<Time> {
    if (state.items.empty() || state.items.begin()->second.due > kEndOfTime) return std::nullopt;
    return state.items.begin()->second.due;
  });
}

UInt128 Agenda::runs_until(Time time) const {
  return state_.with([&](const State& state) {
    UInt128 runs = 0;
    for (const auto& [order, item] : state.items) {
      if (item.due > time) break;
      ++runs;
      if (item.period == Duration::zero()) continue;
      runs += static_cast<UInt128>((std::min(time, item.last) - item.due) / item.period);
    }
    return runs;
  });
}

std::optional<Agenda::Item> Agenda::take_due(Time time) {
  return state_.with([&](State& state) -> std::optional<Item> {
    if (state.items.empty() || state.items.begin()->second.due > time) return std::nullopt;
    auto entry = state.items.extract(state.items.begin());
    Item item = entry.mapped();
    if (item.period != Duration::zero() && item.due + item.period <= item.last) {
      entry.key().first = entry.mapped().due = item.due + item.period;
      state.items.insert(std::move(entry));
    }
    return item;
  });
}

void Agenda::run_until(Time time, Clock& clock, std::uint64_t most) {
  for (; most > 0; --most) {
    const auto item = take_due(time);
    if (!item) return;
    clock.advance_to(item->due);
    item->run();
  }
}

std::vector<Agenda::Item> Agenda::lines() const {
  return state_.with([](const State& state) {
    std::vector<Item> found;
    for (const auto& [order, item] : state.items) {
      if (!item.line.empty()) found.push_back(item);
    }
    return found;
  });
}

std::size_t Agenda::size() const {
  return state_.with([](const State& state) { return state.items.size(); });
}

void Agenda::drop_lines() {
  state_.with([](State& state) {
    std::erase_if(state.items, [](const auto& entry) { return !entry.second.line.empty(); });
  });
}

}  // namespace hcafs
