#include "hw/sim/clock.h"

#include <fmt/compile.h>

#include <algorithm>

namespace hcafs {
namespace {

Duration scaled(Duration span, std::uint64_t times, std::uint64_t over) {
  const UInt128 product = static_cast<UInt128>(span.count()) * times / over;
  return Duration(static_cast<std::int64_t>(std::min<UInt128>(product, kEndOfTime.count())));
}

}  // namespace

std::string format_seconds(Time time) {
  const auto micros = std::chrono::duration_cast<std::chrono::microseconds>(time).count();
  return fmt::format(FMT_COMPILE("{}.{:06}"), micros / 1'000'000, micros % 1'000'000);
}

Time Clock::unheld_at(RealTime real) const {
  return paused_ ? base_ : std::min(kEndOfTime, base_ + scaled(real - based_at_, speed_, kMillion));
}

Time Clock::now() const {
  return std::min(hold_, paused_ ? base_ : unheld_at(RealTime::clock::now()));
}

std::optional<Duration> Clock::real_time_until(Time time) const {
  const Duration left = time - unheld_at(RealTime::clock::now());
  if (left <= Duration::zero()) return Duration::zero();
  if (paused_) return std::nullopt;
  return scaled(left, kMillion, speed_) + Duration(1);
}

void Clock::advance_to(Time time) {
  const RealTime real = RealTime::clock::now();
  const Time target = std::min(time, kEndOfTime);
  hold_ = std::max(hold_, target);
  if (target <= unheld_at(real)) return;
  base_ = target;
  based_at_ = real;
}

void Clock::hold_at(Time time) { hold_ = std::max(time, now()); }

void Clock::drop_backlog() {
  const RealTime real = RealTime::clock::now();
  base_ = std::min(hold_, unheld_at(real));
  based_at_ = real;
}

void Clock::pause() {
  drop_backlog();
  paused_ = true;
}

void Clock::resume() {
  drop_backlog();
  paused_ = false;
}

void Clock::set_speed(std::uint64_t millionths) {
  drop_backlog();
  speed_ = millionths;
}

}  // namespace hcafs
