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

// Simulated time. It starts paused at 0 and never goes back.
class Clock {
 public:
  [[nodiscard]] Time now() const;
  [[nodiscard]] bool is_paused() const { return state_.get().paused; }
  // Simulated time per real time, in millionths.
  [[nodiscard]] std::uint64_t speed() const { return state_.get().speed; }
  // Returns the real time left until the clock reaches `time`, or nullopt while it is paused.
  [[nodiscard]] std::optional<Duration> real_time_until(Time time) const;

  void advance_to(Time time);
  void pause();
  void resume();
  void set_speed(std::uint64_t millionths);

 private:
  struct State {
    Time base{};
    RealTime based_at;
    std::uint64_t speed = kMillion;
    bool paused = true;

    [[nodiscard]] Time at(RealTime real) const;
    void rebase();
  };
  Guarded<State, Rank::kClock> state_;
};

}  // namespace hcafs
