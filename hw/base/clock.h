#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "hw/base/guarded.h"
#include "hw/base/numbers.h"

namespace hcafs {

using Duration = std::chrono::nanoseconds;
// Simulated time: how long the simulated host has been up.
using Time = Duration;
using RealTime = std::chrono::steady_clock::time_point;

// Simulated time stops here, which keeps every sum of two times inside 64 bits.
constexpr Time kEndOfTime = std::chrono::hours(24 * 365 * 100);

// "12.500000"
std::string format_seconds(Time time);

// Simulated time. It starts paused at 0 and goes back only to start over.
class Clock {
 public:
  [[nodiscard]] Time now() const;
  [[nodiscard]] bool is_paused() const { return state_.get().paused; }
  // Simulated time per real time, in millionths.
  [[nodiscard]] std::uint64_t speed() const { return state_.get().speed; }
  // Returns the real time left until the clock reaches `time`, or nullopt while it is paused.
  [[nodiscard]] std::optional<Duration> real_time_until(Time time) const;

  void advance_to(Time time);
  // While it runs it waits at `time`, and later makes up for the wait. That keeps it from passing
  // something that is due.
  void hold_at(Time time);
  // Gives up the time that it has yet to make up for.
  void drop_backlog();
  void start_over() { state_.set({}); }
  void pause();
  void resume();
  void set_speed(std::uint64_t millionths);

 private:
  struct State {
    // Where it would be at `based_at` if nothing had held it.
    Time base{};
    Time hold = kEndOfTime;
    RealTime based_at;
    std::uint64_t speed = kMillion;
    bool paused = true;

    [[nodiscard]] Time unheld_at(RealTime real) const;
    [[nodiscard]] Time at(RealTime real) const;
    // Leaves no backlog.
    void rebase();
  };
  Guarded<State, Rank::kClock> state_;
};

}  // namespace hcafs
