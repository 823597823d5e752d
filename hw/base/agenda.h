#pragma once

#include <functional>
#include <map>
#include <memory>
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
  // Whoever may call items off keeps one of these, and drops it to do so.
  using Ticket = std::shared_ptr<const bool>;

  struct Item {
    Time due{};
    // Zero for an item that runs once.
    Duration period{};
    Time last = kEndOfTime;
    // The user's line; empty for the hardware's own steps.
    std::string line;
    std::function<void()> run;
    std::optional<Ticket::weak_type> ticket;
  };

  // It holds `held` at its next item, so that each runs at its own time however fast that clock is.
  explicit Agenda(Clock* held = nullptr) : held_(held) {}

  static Ticket make_ticket() { return std::make_shared<bool>(); }
  void add(Item item);
  [[nodiscard]] std::optional<Time> next_due() const;
  // How many times items will run up to `time`.
  [[nodiscard]] UInt128 runs_until(Time time) const;
  // Runs what is due up to `time`, moving the clock to each item first. Stops after `most` runs, or
  // after the first that ends past `deadline`. True if nothing is left.
  bool run_until(Time time, Clock& clock, std::uint64_t most, RealTime deadline = RealTime::max());
  // Runs the hardware's own steps that are due, ahead of any lines.
  void run_steps(Clock& clock);
  [[nodiscard]] std::vector<Item> lines() const;
  [[nodiscard]] std::size_t line_count() const;
  [[nodiscard]] std::size_t size() const;
  void drop_lines();
  // The steps too.
  void clear();

 private:
  using Items = std::map<std::pair<Time, std::uint64_t>, Item>;

  struct State {
    Items lines;
    Items steps;
    std::uint64_t added = 0;
    // Steps that were called off are swept out once there are this many in all.
    std::size_t sweep_at = 0;
    // The clock stays at an item's time while it runs.
    bool is_running = false;

    [[nodiscard]] Items* earliest(bool steps_only);
    [[nodiscard]] Time next_due() const;
  };

  // False if none is due.
  bool run_next(Time time, Clock& clock, bool steps_only);
  void hold_clock(const State& state) const;

  Clock* held_;
  Guarded<State> state_;
};

}  // namespace hcafs
