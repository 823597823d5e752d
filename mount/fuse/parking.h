#pragma once

#include <functional>
#include <list>
#include <optional>

#include "hw/base/call.h"
#include "mount/fuse/reply.h"

namespace hcafs::mount {

// The requests that have to wait. They cost no thread, so any number of them slow nothing else.
// For the serving thread only.
class Parking {
 public:
  struct Request {
    // Answers through the Reply, or returns the error to answer with, or parks.
    std::function<Status(Call&, Reply&)> attempt;
    // Called when a signal has come for the caller: whether to answer EINTR now.
    std::function<bool(Call&)> give_up;
  };

  void park(Reply reply, Call call, Request request);
  // Something has changed that a parked request may have been waiting for.
  void request_retry() { retry_requested_ = true; }
  // Attempts them again, oldest first, if there is reason to. Says whether there was.
  bool retry();
  [[nodiscard]] std::optional<RealTime> next_retry() const {
    return retry_requested_ ? RealTime() : next_retry_;
  }
  void retry_at(std::optional<RealTime> time);
  void fail_all(int code);

 private:
  struct Parked {
    Parking* parking;
    Reply reply;
    Call call;
    Request request;
    bool interrupted = false;
  };

  static bool is_answered(Parked& parked);

  std::list<Parked> parked_;
  std::optional<RealTime> next_retry_;
  bool retry_requested_ = false;
};

}  // namespace hcafs::mount
