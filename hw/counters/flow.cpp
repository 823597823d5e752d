#include "hw/counters/flow.h"

#include <algorithm>

namespace hcafs::hw {
namespace {

constexpr UInt128 kCarriedPerByte = 8'000'000'000;

// Integrates the shape over the first `elapsed` nanoseconds of a period. The result is the time
// that the same volume would take at the peak rate.
UInt128 area_under(const Traffic& traffic, UInt128 elapsed) {
  const auto period = static_cast<UInt128>(traffic.period.count());
  switch (traffic.shape) {
    case Shape::kSteady:
      return elapsed;
    case Shape::kBursty:
      return std::min(elapsed, period * traffic.duty / kMillion);
    case Shape::kPeriodic:
      break;
  }
  // A triangle: up from nothing to the peak at half time, and down again.
  const UInt128 left = period - elapsed;
  return (elapsed <= left ? 2 * elapsed * elapsed : period * period - 2 * left * left) /
         (2 * period);
}

}  // namespace

std::uint64_t Flow::peak() const { return std::min(traffic_.bits_per_second, capacity_); }

// Returns how far the total is ahead of the mean when `period` begins. A period's volume is the
// mean plus the difference of two drifts, so the sum telescopes and no earlier period has to be
// added up.
std::uint64_t Flow::drift(std::uint64_t period) const {
  if (traffic_.jitter == 0) return 0;
  const UInt128 headroom = static_cast<UInt128>(capacity_ - peak()) * kMillion / peak();
  const auto jitter = static_cast<std::uint64_t>(std::min<UInt128>(traffic_.jitter, headroom));
  return mix(traffic_.seed, period) % (jitter + 1);
}

UInt128 Flow::time_at_peak(Time now) const {
  const auto periods = static_cast<std::uint64_t>((now - started_) / traffic_.period);
  const auto into = static_cast<UInt128>(((now - started_) % traffic_.period).count());
  const UInt128 whole = area_under(traffic_, static_cast<UInt128>(traffic_.period.count()));
  const UInt128 done = whole * (static_cast<UInt128>(periods) * kMillion + drift(periods));
  const UInt128 begun =
      area_under(traffic_, into) * (kMillion + drift(periods + 1) - drift(periods));
  return (done + begun) / kMillion;
}

UInt128 Flow::carried(Time now) const {
  if (peak() == 0) return carried_;
  return carried_ + (time_at_peak(now) - time_at_peak(rebased_)) * peak();
}

void Flow::set_traffic(const Traffic& traffic, Time now) {
  std::array<UInt128, kMeters> meters{};
  read(now, meters);
  std::copy(meters.begin() + 2, meters.end(), earlier_.begin());
  const auto begun = static_cast<std::uint32_t>((begun_bytes_ + carried(now) / kCarriedPerByte) %
                                                traffic_.packet_bytes);
  begun_bytes_ = std::min(begun, traffic.packet_bytes - 1);
  carried_ = carried(now) % kCarriedPerByte;
  traffic_ = traffic;
  started_ = rebased_ = now;
}

void Flow::set_capacity(std::uint64_t bits_per_second, Time now) {
  carried_ = carried(now);
  rebased_ = now;
  capacity_ = bits_per_second;
}

std::uint64_t Flow::bits_per_second(Time now) const {
  const Duration window = std::max(Duration(1), traffic_.period / 1000);
  const UInt128 moved = carried(now + window) - carried(now);
  return std::min(capacity_,
                  static_cast<std::uint64_t>(moved / static_cast<UInt128>(window.count())));
}

void Flow::read(Time now, std::span<UInt128, kMeters> meters) const {
  std::copy(earlier_.begin(), earlier_.end(), meters.begin() + 2);
  const UInt128 bytes = carried(now) / kCarriedPerByte;
  const std::size_t current = 2 + 2 * static_cast<std::size_t>(traffic_.operation);
  meters[current] += bytes;
  meters[current + 1] += (begun_bytes_ + bytes) / traffic_.packet_bytes;
  meters[0] = meters[1] = 0;
  for (std::size_t at = 2; at < kMeters; ++at) meters[at % 2] += meters[at];
}

void Flow::add_to(Time now, std::span<UInt128> meters) const {
  std::array<UInt128, kMeters> totals{};
  read(now, totals);
  for (std::size_t at = 0; at < kMeters; ++at) meters[at] += totals[at];
}

}  // namespace hcafs::hw
