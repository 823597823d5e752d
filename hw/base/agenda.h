#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hw/base/clock.h"
#include "hw/base/guarded.h"

namespace hcafs {

// The timer queue of simulated time. It holds a scenario's lines, the steps of link training and
// the end of a reset. Items due at the same time run in the order they were first added.
class Agenda {
 public:
  struct Item {
    Time due{};
    // Zero for an item that runs once.
    Duration period{};
    Time last = kEndOfTime;
    // The user's line; empty for the hardware's own steps.
    std::string line;
    std::function<void()> run;
  };

  void add(Item item);
  [[nodiscard]] std::optional<Time> next_due() const;
  // How many times items will run up to `time`.
  [[nodiscard]] UInt128 runs_until(Time time) const;
  // Runs what is due up to `time`, moving the clock to each item first. Stops after `most` runs.
  void run_until(Time time, Clock& clock, std::uint64_t most);

  [[nodiscard]] std::vector<Item> lines() const;
  [[nodiscard]] std::size_t size() const;
  void drop_lines();

 private:
  struct State {
    std::map<std::pair<Time, std::uint64_t>, Item> items;
    std::uint64_t added = 0;
  };
  std::optional<Item> take_due(Time time);

  Guarded<State> state_;
};

}  // namespace hcafs
