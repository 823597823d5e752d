#pragma once

#include <algorithm>

#include "hw/sim/clock.h"

namespace hcafs {

// Shares the serving thread between long work and the requests of programs. The work comes in
// slices. After each, requests that keep coming have the thread for twice as long as it took, so a
// program that makes a dozen in a row waits for one slice and not for a dozen.
class Pacer {
 public:
  static constexpr std::chrono::milliseconds kSlice{5};

  void note_request() {
    if (rest_until_ != RealTime()) last_request_ = RealTime::clock::now();
  }
  // When the next slice may start.
  [[nodiscard]] RealTime next_slice() const {
    constexpr std::chrono::milliseconds kQuiet{3};
    return std::min(rest_until_, last_request_ + kQuiet);
  }
  // Calls `work` with the time by which it should stop.
  template <typename Work>
  auto run_slice(Work&& work) {
    const RealTime start = RealTime::clock::now();
    auto outcome = std::forward<Work>(work)(start + kSlice);
    const RealTime end = RealTime::clock::now();
    // A slice that finds nothing to do must not cut short the rest after another's.
    rest_until_ = std::max(rest_until_, end + 2 * (end - start));
    return outcome;
  }

 private:
  RealTime last_request_;
  RealTime rest_until_;
};

}  // namespace hcafs
