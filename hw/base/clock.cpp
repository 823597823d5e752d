#include "hw/base/clock.h"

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

Time Clock::State::at(RealTime real) const { return std::min(hold, unheld_at(real)); }

Time Clock::State::unheld_at(RealTime real) const {
  return paused ? base : std::min(kEndOfTime, base + scaled(real - based_at, speed, kMillion));
}

void Clock::State::rebase() {
  const RealTime real = RealTime::clock::now();
  base = at(real);
  based_at = real;
}

Time Clock::now() const {
  return state_.with([](const State& state) { return state.at(RealTime::clock::now()); });
}

std::optional<Duration> Clock::real_time_until(Time time) const {
  return state_.with([&](const State& state) -> std::optional<Duration> {
    const Duration left = time - state.unheld_at(RealTime::clock::now());
    if (left <= Duration::zero()) return Duration::zero();
    if (state.paused) return std::nullopt;
    return scaled(left, kMillion, state.speed) + Duration(1);
  });
}

void Clock::advance_to(Time time) {
  state_.with([&](State& state) {
    const RealTime real = RealTime::clock::now();
    const Time target = std::min(time, kEndOfTime);
    state.hold = std::max(state.hold, target);
    if (target <= state.unheld_at(real)) return;
    state.base = target;
    state.based_at = real;
  });
}

void Clock::hold_at(Time time) {
  state_.with([&](State& state) { state.hold = std::max(time, state.at(RealTime::clock::now())); });
}

void Clock::drop_backlog() {
  state_.with([](State& state) { state.rebase(); });
}

void Clock::pause() {
  state_.with([](State& state) {
    state.rebase();
    state.paused = true;
  });
}

void Clock::resume() {
  state_.with([](State& state) {
    state.rebase();
    state.paused = false;
  });
}

void Clock::set_speed(std::uint64_t millionths) {
  state_.with([&](State& state) {
    state.rebase();
    state.speed = millionths;
  });
}

}  // namespace hcafs
