#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>

#include "hw/counters/flow.h"
#include "hw/counters/meters.h"

namespace hcafs::hw {

// Meters that the verbs engine's thread adds to while the model's thread reads them. The engine
// counts before it writes a completion, so a program that has seen the completion sees the count.
template <std::size_t kSize>
class Tally {
 public:
  void add(Meter which, std::uint64_t amount) { values_.at(which) += amount; }
  void add_to(std::span<UInt128> meters) const {
    for (std::size_t at = 0; at < kSize; ++at) meters[at] += values_[at].load();
  }

  // Nothing will be added any more.
  std::atomic<bool> is_over = false;

 private:
  std::array<std::atomic<std::uint64_t>, kSize> values_{};
};

// One direction of traffic, in the order of Flow::read.
using TrafficTally = Tally<Flow::kMeters>;
using ErrorTally = Tally<std::size(kMeterNames)>;

}  // namespace hcafs::hw
