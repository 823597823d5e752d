#include "hw/verbs/transport.h"

namespace hcafs::hw::verbs {
namespace {

Step take_step(Qp& qp) {
  constexpr std::uint64_t kLongestMessage = 1 << 30;
  std::optional<SendRequest>& request = qp.transfer.request;
  if (!request) request = parse_send(qp.sends.front(), qp.facts);
  if (!request) return fail_send(qp, meter("sq_num_lqpoe"));
  if (request->opcode == Opcode::kNop) return Step::kFinished;
  if (request->opcode == Opcode::kUmr)
    return Region::change_window(qp.user(), request->immediate, request->window)
               ? Step::kFinished
               : fail_send(qp, meter("sq_num_mwbe"));
  if (request->length > kLongestMessage || (request->is_atomic() && request->length != 8))
    return fail_send(qp, meter("sq_num_lle"));
  return qp.facts.service == Service::kUd ? send_datagram(qp) : send_on_connection(qp);
}

}  // namespace

Step wait_until(Qp& qp, RealTime time) {
  qp.nic->commons.timetable.set(qp, time);
  return Step::kStopped;
}

Step wait_for_route(Qp& qp) {
  return wait_until(qp, RealTime::clock::now() + std::chrono::microseconds(50));
}

Step fail_send(Qp& qp, Meter error) {
  qp.fail(error);
  return Step::kStopped;
}

bool has_crossed(Qp& qp, const Route& route, const Burst& burst) {
  // The links were free to carry the chunk from the moment that its WQE was seen. So a late turn of
  // the engine delays a completion, but does not lower the bandwidth.
  if (!qp.transfer.arrival)
    qp.transfer.arrival = qp.ready = qp.nic->commons.network.reserve(
        route, burst.wire_bytes, std::max(qp.ready, qp.sends.front_time()));
  if (*qp.transfer.arrival > RealTime::clock::now() + std::chrono::microseconds(1)) {
    wait_until(qp, *qp.transfer.arrival);
    return false;
  }
  qp.transfer.arrival.reset();
  return true;
}

void take_turn(Qp& qp) {
  const RealTime start = RealTime::clock::now();
  if (qp.facts.stage == Stage::kRts && qp.ready > start + std::chrono::microseconds(1)) {
    wait_until(qp, qp.ready);
    return;
  }
  while (qp.facts.stage == Stage::kRts && !qp.sends.is_empty() && qp.port() != nullptr) {
    const Step step = take_step(qp);
    if (step == Step::kFinished) qp.complete_send();
    if (step == Step::kStopped) break;
    if (const RealTime now = RealTime::clock::now(); now - start > std::chrono::microseconds(200)) {
      wait_until(qp, now);
      break;
    }
  }
  if (qp.facts.has_failed()) qp.flush();
  qp.publish();
}

}  // namespace hcafs::hw::verbs
