#pragma once

#include <functional>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/sim/clock.h"
#include "hw/sim/event_loop.h"
#include "hw/util/ids.h"

namespace hcafs::mount {

// A host gets its network when someone first enters it, but it must answer a ping before that. This
// listens on the switchboard's bridges for ARP requests and neighbour solicitations. If one makes a
// host get its network, it is sent again, so that the sender need not wait for its own next
// attempt.
class NeighbourWatch {
 public:
  // Returns true if it has made the network of a host with that address.
  using Wake = std::function<bool(const hw::Gid&)>;

  // The sockets are packet sockets for ARP and for IPv6, in the switchboard's network namespace.
  NeighbourWatch(std::vector<Descriptor> sockets, EventLoop& loop, Wake wake);

  // For the owner's timer.
  [[nodiscard]] std::optional<Duration> time_to_repeat() const;
  void repeat();

 private:
  struct Request {
    RealTime due;
    int socket;
    // A sockaddr_ll.
    std::string place;
    std::string frame;
  };

  void take_frame(int socket);

  std::vector<Descriptor> sockets_;
  Wake wake_;
  std::vector<Request> to_repeat_;
};

}  // namespace hcafs::mount
