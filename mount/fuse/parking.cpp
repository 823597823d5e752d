#include "mount/fuse/parking.h"

#include <spdlog/spdlog.h>

namespace hcafs::mount {

void Parking::park(Reply reply, Call call, Request request) {
  retry_at(call.retry_at());
  Parked& parked =
      parked_.emplace_back(Parked{this, std::move(reply), std::move(call), std::move(request)});
  // libfuse calls this with the request locked, so it may only mark and wake.
  const auto mark = [](fuse_req_t, void* data) {
    static_cast<Parked*>(data)->interrupted = true;
    static_cast<Parked*>(data)->parking->request_retry();
  };
  fuse_req_interrupt_func(parked.reply.peek(), mark, &parked);
}

void Parking::retry_at(std::optional<RealTime> time) {
  if (time && (!next_retry_ || *time < *next_retry_)) next_retry_ = time;
}

bool Parking::is_answered(Parked& parked) {
  try {
    if (parked.interrupted && parked.request.give_up(parked.call)) {
      parked.reply.fail(EINTR);
      return true;
    }
    const int code = parked.request.attempt(parked.call, parked.reply).code();
    if (code != kParked) parked.reply.fail(code);
    return code != kParked;
  } catch (const std::exception& error) {
    spdlog::error("a parked request failed: {}", error.what());
    return true;
  }
}

bool Parking::retry() {
  if (!retry_requested_ && (!next_retry_ || RealTime::clock::now() < *next_retry_)) return false;
  do {
    retry_requested_ = false;
    next_retry_.reset();
    for (auto parked = parked_.begin(); parked != parked_.end();) {
      if (is_answered(*parked)) {
        // An older one may have been queueing behind it.
        request_retry();
        parked = parked_.erase(parked);
      } else {
        retry_at((parked++)->call.retry_at());
      }
    }
  } while (retry_requested_);
  return true;
}

void Parking::fail_all(int code) {
  for (Parked& parked : parked_) parked.reply.fail(code);
  parked_.clear();
}

}  // namespace hcafs::mount
