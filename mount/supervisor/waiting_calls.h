#pragma once

#include <functional>
#include <list>
#include <memory>

#include "hw/base/event_loop.h"
#include "hw/base/parking.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// One listener's share of the parked calls. Destroying it drops them, which answers each with EIO.
class WaitingCalls {
 public:
  WaitingCalls(EventLoop& loop, Parking& parking) : loop_(loop), parking_(parking) {}
  ~WaitingCalls();
  WaitingCalls(const WaitingCalls&) = delete;
  WaitingCalls& operator=(const WaitingCalls&) = delete;

  // Calls `try_to_answer` until it returns true or the caller has gone. It is also called whenever
  // `wake` is readable, if that is a descriptor, which `try_to_answer` must keep open.
  void park(const std::shared_ptr<TrappedCall>& call, std::function<bool()> try_to_answer,
            int wake);
  [[nodiscard]] std::size_t count();

 private:
  class Waiter;

  EventLoop& loop_;
  Parking& parking_;
  // The parking owns them, and may outlive us. An empty slot is done with.
  std::list<std::weak_ptr<std::unique_ptr<Waiter>>> slots_;
};

}  // namespace hcafs::mount
