#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hw/sim/clock.h"

namespace hcafs {

// The timer queue of simulated time. It holds a scenario's lines, the steps of link training and
// the end of a reset. Items due at the same time run in the order they were first added.
class Agenda {
 public:
  // An item that has a ticket is cancelled when the last copy of that ticket is dropped.
  using Ticket = std::shared_ptr<const bool>;

  struct Item {
    Time due{};
    // Zero for an item that runs once.
    Duration period{};
    Time last = kEndOfTime;
    // The user's line. It is empty for a step that the hardware takes by itself.
    std::string line;
    std::function<void()> run;
    std::optional<Ticket::weak_type> ticket;
  };

  // The agenda holds the clock at its next item, so each item runs at its own time however fast the
  // clock runs.
  explicit Agenda(Clock& clock) : clock_(clock) {}

  static Ticket make_ticket() { return std::make_shared<bool>(); }

  void add(Item item);
  [[nodiscard]] std::optional<Time> next_due() const;
  // How many times items will run up to `time`.
  [[nodiscard]] UInt128 runs_until(Time time) const;
  // Runs what is due up to `time`, and moves the clock to each item first. It stops after the first
  // item that ends past `deadline`. Returns true if nothing is left.
  bool run_until(Time time, RealTime deadline = RealTime::max());
  // Runs the hardware's own steps that are due, ahead of any lines.
  void run_steps();

  [[nodiscard]] std::vector<Item> lines() const;
  [[nodiscard]] std::size_t line_count() const { return lines_.size(); }
  [[nodiscard]] std::size_t size() const { return lines_.size() + steps_.size(); }
  void drop_lines();
  // Drops the steps too.
  void clear();

 private:
  using Items = std::map<std::pair<Time, std::uint64_t>, Item>;

  // Returns false if no item is due.
  bool run_next(Time time, bool steps_only);
  void hold_clock();

  Clock& clock_;
  Items lines_;
  Items steps_;
  std::uint64_t added_ = 0;
  // Cancelled steps are removed once there are this many steps in all.
  std::size_t sweep_at_ = 0;
  // The clock stays at an item's time while the item runs.
  bool is_running_ = false;
};

}  // namespace hcafs
