#pragma once

#include <functional>
#include <list>

#include "hw/sim/call.h"
#include "hw/sim/pacer.h"

namespace hcafs {

// The calls that have to wait, from whatever surface. They cost no thread, so any number of them
// slow nothing else.
class Parking {
 public:
  // Tries to answer the call, and says whether it is done with. Dropping it must answer too.
  using Attempt = std::function<bool(Call&)>;

  void park(Call call, Attempt attempt);
  // Something has changed that a parked call may have been waiting for.
  void request_retry() { retry_requested_ = true; }
  // Attempts them again, oldest first, if that was requested or the time of one has come.
  void retry();
  [[nodiscard]] std::optional<RealTime> next_retry() const {
    return retry_requested_ ? RealTime() : next_retry_;
  }
  [[nodiscard]] Pacer& pacer() { return pacer_; }
  void clear() { parked_.clear(); }

 private:
  struct Parked {
    Call call;
    Attempt attempt;
  };

  void retry_at(std::optional<RealTime> time);

  Pacer pacer_;
  std::list<Parked> parked_;
  std::optional<RealTime> next_retry_;
  bool retry_requested_ = false;
};

}  // namespace hcafs
