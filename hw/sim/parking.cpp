#include "hw/sim/parking.h"

#include "hw/util/exceptions.h"

namespace hcafs {

void Parking::park(Call call, Attempt attempt) {
  retry_at(call.retry_at());
  parked_.push_back({std::move(call), std::move(attempt)});
}

void Parking::retry_at(std::optional<RealTime> time) {
  if (time && (!next_retry_ || *time < *next_retry_)) next_retry_ = time;
}

void Parking::retry() {
  if (!retry_requested_ && (!next_retry_ || RealTime::clock::now() < *next_retry_)) return;
  retry_requested_ = false;
  next_retry_.reset();
  for (auto parked = parked_.begin(); parked != parked_.end();) {
    bool done = true;
    // Clears the retry time that the last attempt asked for.
    parked->call.park();
    static_cast<void>(
        contain_exceptions("a parked call", [&] { done = parked->attempt(parked->call); }));
    if (done) {
      // An older one may have been queueing behind it.
      request_retry();
      parked = parked_.erase(parked);
    } else {
      retry_at((parked++)->call.retry_at());
    }
  }
}

}  // namespace hcafs
