#pragma once

#include "hw/verbs/payload.h"

namespace hcafs::hw::verbs {

// Lets a queue pair do a bounded amount of work, and puts it back on the timetable if it has more.
void take_turn(Qp& qp);

// The queue pair at the other end of a connection, if it names this one as its peer too.
Qp* peer_of(const Qp& qp);
// Makes sure that the routes of a connection are known by the time that it sends.
void prepare_routes(const Qp& qp);

// The rest is for the two transports.

enum class Step : std::uint8_t {
  // A chunk has gone, and more follow.
  kMoved,
  kFinished,
  // The queue pair has failed, or has put itself on the timetable.
  kStopped
};

// These take the oldest send one step further.
Step send_datagram(Qp& qp);
Step send_on_connection(Qp& qp);

Step wait_until(Qp& qp, RealTime time);
// For a route that the model has yet to report.
Step wait_for_route(Qp& qp);
Step fail_send(Qp& qp, Meter error);
// Whether the burst has crossed the route's links. If not, the queue pair waits for that.
bool has_crossed(Qp& qp, const Route& route, const Burst& burst);

}  // namespace hcafs::hw::verbs
