#pragma once

#include <functional>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/sim/call.h"
#include "hw/sim/event_loop.h"
#include "mount/supervisor/rights.h"

namespace hcafs::mount {

// A system call that hcafs makes on a real socket for a client.
struct Errand {
  Rights rights;
  int socket = -1;
  // Gets the socket, and returns as a system call does. It runs in a child of a process with
  // threads, so it must not allocate.
  std::function<long(int)> act;
  // Descriptors of the client's that the call refers to by number, in ascending order.
  std::vector<int> borrowed;
};

// Runs errands so that a client never gains the daemon's rights. Each runs in a deputy: a child
// process that has the client's user, user namespace and capabilities, and none of the daemon's
// descriptors. The kernel thus makes its usual checks, and the loop goes on while a deputy waits.
class Deputies {
 public:
  Deputies(EventLoop& loop, Parking& parking) : loop_(loop), parking_(parking) {}

  // Starts the errand that `prepare` gives at the call's first attempt, and parks until it is done.
  // Dropping the call kills the deputy.
  Status run(Call& call, const std::function<Result<Errand>()>& prepare) const;

 private:
  EventLoop& loop_;
  Parking& parking_;
};

}  // namespace hcafs::mount
