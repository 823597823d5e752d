#pragma once

#include <functional>
#include <list>
#include <memory>

#include "hw/sim/event_loop.h"
#include "hw/sim/parking.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// One listener's share of the parked calls. Destroying it drops them, which answers each with EIO.
class WaitingCalls {
 public:
  WaitingCalls(EventLoop& loop, Parking& parking) : loop_(loop), parking_(parking) {}
  ~WaitingCalls();
  WaitingCalls(const WaitingCalls&) = delete;
  WaitingCalls& operator=(const WaitingCalls&) = delete;

  // Calls `try_to_answer` until it returns true or the caller has gone.
  void park(const std::shared_ptr<TrappedCall>& call, std::function<bool()> try_to_answer);
  [[nodiscard]] std::size_t count();

 private:
  class Waiter;

  EventLoop& loop_;
  Parking& parking_;
  // `parking_` owns the slots, and may outlive this object. An empty slot has been dropped.
  std::list<std::weak_ptr<std::unique_ptr<Waiter>>> slots_;
};

}  // namespace hcafs::mount
