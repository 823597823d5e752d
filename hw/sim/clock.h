#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "hw/util/numbers.h"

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
  [[nodiscard]] bool is_paused() const { return paused_; }
  // Simulated time per real time, in millionths.
  [[nodiscard]] std::uint64_t speed() const { return speed_; }
  // Returns the real time left until the clock reaches `time`, or nullopt while it is paused.
  [[nodiscard]] std::optional<Duration> real_time_until(Time time) const;

  void advance_to(Time time);
  // Makes the running clock wait at `time`, so that it does not pass something that is due. It
  // makes up for the wait afterwards.
  void hold_at(Time time);
  // Gives up the time that the clock has yet to make up for.
  void drop_backlog();
  void start_over() { *this = {}; }
  void pause();
  void resume();
  void set_speed(std::uint64_t millionths);

 private:
  [[nodiscard]] Time unheld_at(RealTime real) const;

  // Where the clock would be at `based_at_` if nothing had held it.
  Time base_{};
  RealTime based_at_;
  Time hold_ = kEndOfTime;
  std::uint64_t speed_ = kMillion;
  bool paused_ = true;
};

}  // namespace hcafs
