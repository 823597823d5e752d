#include "hw/host/protocol_errors.h"

#include <algorithm>
#include <string>
#include <vector>

#include "hw/host/device.h"

namespace hcafs::hw {
namespace {

constexpr QpFailure at_sender(std::uint8_t syndrome) { return {false, syndrome}; }
constexpr QpFailure at_receiver(std::uint8_t syndrome) { return {true, syndrome}; }
constexpr QpFailure reported_as(EventType event) { return {true, 0, event}; }

constexpr QpType kRc = QpType::kRc;

constexpr ProtocolError kProtocolErrors[] = {
    {meter("rq_num_lle"),
     "receive_too_long",
     at_receiver(0x01),
     {},
     meter("sq_num_rire"),
     {meter("rq_num_rire"), 1}},
    {meter("sq_num_lle"), "local_length", at_sender(0x01)},
    {meter("rq_num_lqpoe"), "malformed_receive", at_receiver(0x02), {}, meter("sq_num_roe")},
    {meter("sq_num_lqpoe"), "malformed_send", at_sender(0x02)},
    {meter("rq_num_lpe"), "receive_protection", at_receiver(0x04), {}, meter("sq_num_roe")},
    {meter("sq_num_lpe"), "local_protection", at_sender(0x04)},
    {meter("rq_num_wrfe"), "receive_flushed", at_receiver(kFlushedSyndrome)},
    {meter("sq_num_wrfe"), "send_flushed", at_sender(kFlushedSyndrome)},
    {meter("sq_num_mwbe"), "window_bind", at_sender(0x06)},
    {meter("sq_num_bre"), "bad_response", at_sender(0x10), kRc},
    {meter("rq_num_lae"), "local_access", at_receiver(0x11), kRc, meter("sq_num_rae")},
    {meter("sq_num_rire"), "remote_invalid_request", at_sender(0x12), kRc, meter("rq_num_rire")},
    {meter("rq_num_rire"), "invalid_request", reported_as(EventType::kInvalidRequest), kRc,
     meter("sq_num_rire")},
    {meter("sq_num_rae"), "remote_access", at_sender(0x13), kRc, meter("rq_num_rae")},
    {meter("rq_num_rae"), "bad_rkey", reported_as(EventType::kAccessError), kRc,
     meter("sq_num_rae")},
    {meter("sq_num_roe"), "remote_operation", at_sender(0x14), kRc, meter("rq_num_lqpoe")},
    {meter("sq_num_tree"),
     "retry_exceeded",
     at_sender(0x15),
     kRc,
     {},
     {meter("ack_timeouts"), kRetries}},
    {meter("sq_num_rree"),
     "rnr_retry_exceeded",
     at_sender(0x16),
     kRc,
     meter("rq_num_rnr"),
     {meter("sq_num_rnr"), kRnrRetries + 1}},
    {meter("rq_num_rnr"), "rnr_sent", {}, kRc, meter("sq_num_rnr")},
    {meter("sq_num_rnr"), "rnr_received", {}, kRc, meter("rq_num_rnr")},
    {meter("rq_num_oos"), "out_of_sequence", {}, kRc, meter("sq_num_oos")},
    {meter("sq_num_oos"), "sequence_nak", {}, kRc, meter("rq_num_oos")},
    {meter("rq_num_mce"), "bad_multicast", {}, QpType::kUd},
    {meter("rq_num_udsdprd"), "ud_dropped", {}, QpType::kUd},
    {meter("rq_num_ucsdprd"), "uc_dropped", {}, QpType::kUc},
    {meter("num_cqovf"), "cq_overflow", reported_as(EventType::kCqError)},
    {meter("num_eqovf"), "eq_overflow"},
    {meter("num_baddb"), "bad_doorbell"},
};

// What one event moves, given the queue pair as it leaves it.
Effects effects_of(const ProtocolError& error, const QueuePair& after) {
  Effects effects = {{error.counter, 1}, {meter("diagnostic_events"), 1}, error.also};
  if (!error.failure) return effects;
  effects.emplace_back(meter("sq_num_wrfe"),
                       after.failed_sends() - (after.has_failed_wqe(false) ? 1 : 0));
  effects.emplace_back(meter("rq_num_wrfe"),
                       after.failed_receives() - (after.has_failed_wqe(true) ? 1 : 0));
  return effects;
}

Effects effects_on_any_qp(const ProtocolError& error) {
  QueuePair qp;
  if (error.failure) qp.fail(*error.failure);
  return effects_of(error, qp);
}

bool suits(const ProtocolError& error, const QueuePair& qp) {
  return error.only_on.value_or(qp.type) == qp.type;
}

ResourcesPtr resources_of(const Port& port) {
  const DevicePtr device = port.adapter().device();
  return device ? device->resources() : nullptr;
}

std::optional<QueuePair> first_victim(const Resources& resources, PortNumber port,
                                      const ProtocolError& error) {
  for (auto qpn = resources.next(Object::kQp, 0); qpn;
       qpn = resources.next(Object::kQp, *qpn + 1)) {
    auto qp = resources.qp(*qpn);
    if (qp && qp->port == port && !qp->has_failed() && suits(error, *qp)) return qp;
  }
  return std::nullopt;
}

void count_error(Port& port, const Effects& effects, const event::ErrorRaised& raised) {
  port.edit_traffic([&](PortTraffic& traffic, Time) {
    for (const auto& [counted, steps] : effects)
      traffic.events[counted] += UInt128{raised.count} * steps;
    return raised;
  });
}

void hit(const DevicePtr& device, QueuePair qp, const ProtocolError& error, std::uint64_t count) {
  if (error.failure) qp = device->resources()->fail(qp.qpn, *error.failure);
  count_error(device->adapter()->port(qp.port), effects_of(error, qp),
              {error.name(), count, std::pair(qp.qpn, qp.state)});
}

void hit_peer(const DevicePtr& device, const QueuePair& qp, const ProtocolError& error,
              std::uint64_t count) {
  if (!error.at_peer || !qp.peer || qp.type != QpType::kRc) return;
  const auto far_device = std::static_pointer_cast<Device>(qp.peer->device.lock());
  if (!far_device || far_device->is_gone()) return;
  const auto far = far_device->resources()->qp(qp.peer->qpn);
  if (!far || far->has_failed() || !far->peer || far->peer->qpn != qp.qpn ||
      far->peer->device.lock() != device)
    return;
  const ProtocolError& seen = protocol_error_of(*error.at_peer);
  // It has sent each NAK that the retries ran into.
  hit(far_device, *far, seen, seen.failure ? count : count * std::max(1U, error.also.second));
}

std::optional<ProgramQp> program_qp(const Port& port, std::uint32_t qpn) {
  const DevicePtr device = port.adapter().device();
  return device ? device->programs()->find<ProgramQp>(qpn) : std::nullopt;
}

// What `error` needs to know of a program's queue pair. XRC counts as RC.
QueuePair outline_of(const ProgramQp& qp) {
  return {.qpn = qp.qpn,
          .port = qp.attributes.port,
          .type = qp.is_reliable()             ? QpType::kRc
                  : qp.service == Service::kUc ? QpType::kUc
                                               : QpType::kUd,
          .state = qp.has_failed() ? QpState::kError : QpState::kRts};
}

// The verbs engine counts the flushed WQEs and the peer's errors, since only it knows them.
void hit_program(Port& port, QueuePair qp, const ProtocolError& error, std::uint64_t count) {
  if (error.failure) qp.fail(*error.failure);
  count_error(port, {{error.counter, 1}, {meter("diagnostic_events"), 1}, error.also},
              {error.name(), count, std::pair(qp.qpn, qp.state)});
  const DevicePtr device = port.adapter().device();
  device->note_program_failure(qp.qpn, error.failure);
  device->programs()->inject_error(qp.qpn, error.counter, count);
}

QpPeer as_peer(const DevicePtr& device, std::uint32_t qpn) {
  const DevicePort port{device, device->resources()->qp(qpn).value().port};
  QpPeer peer{device, qpn, port.status().lid, device->gid(port.number, 0).value_or(GidEntry()).gid};
  if (port.transport() == Transport::kRoce) peer.mac = port.port().mac();
  return peer;
}

}  // namespace

std::span<const ProtocolError> protocol_errors() { return kProtocolErrors; }

const ProtocolError& protocol_error_of(Meter counter) {
  return *std::find_if(std::begin(kProtocolErrors), std::end(kProtocolErrors),
                       [&](const ProtocolError& error) { return error.counter == counter; });
}

Result<const ProtocolError*> protocol_error_named(std::string_view name) {
  std::string plain(name);
  std::replace(plain.begin(), plain.end(), '-', '_');
  std::vector<std::string> names;
  for (const ProtocolError& error : kProtocolErrors) {
    if (same_word(error.name(), plain) || same_word(error.alias, plain)) return &error;
    names.insert(names.end(), {std::string(error.name()), std::string(error.alias)});
  }
  return unknown("kind of error", name, names);
}

Status check_error(const Port& port, const ProtocolError& error, std::uint32_t qpn,
                   std::uint64_t count) {
  const ResourcesPtr resources = resources_of(port);
  const std::optional<ProgramQp> live = program_qp(port, qpn);
  if (!resources && !live)
    return failure(EOPNOTSUPP, "{} has no queue pairs here: leave out qp=", port.label());
  if (live && live->stage < Stage::kRtr)
    return invalid("queue pair {:#x} is not connected yet", qpn);
  const auto qp = live ? outline_of(*live) : resources->qp(qpn);
  if (!qp || qp->port != port.number())
    return failure(ENOENT, "{} has no queue pair {:#x}", port.label(), qpn);
  if (!suits(error, *qp))
    return invalid("{} cannot happen to a queue pair of type {}", error.name(),
                   word_for(kQpTypes, qp->type));
  if (qp->has_failed()) return invalid("queue pair {:#x} has failed already", qpn);
  if (error.failure && count > 1)
    return invalid("{} ends a queue pair, so it can hit one only once", error.name());
  return {};
}

std::optional<std::uint32_t> raise_error(Port& port, const ProtocolError& error,
                                         std::optional<std::uint32_t> qpn, std::uint64_t count) {
  if (const auto live = qpn ? program_qp(port, *qpn) : std::nullopt) {
    hit_program(port, outline_of(*live), error, count);
    return qpn;
  }
  std::optional<QueuePair> qp;
  if (const ResourcesPtr resources = resources_of(port)) {
    qp = qpn ? resources->qp(*qpn) : first_victim(*resources, port.number(), error);
    if (error.counter == meter("num_eqovf")) resources->overflow_async_events();
  }
  if (qp) {
    const std::uint64_t hits = error.failure ? 1 : count;
    hit(port.adapter().device(), *qp, error, hits);
    hit_peer(port.adapter().device(), *qp, error, hits);
    count -= hits;
  }
  if (count > 0) count_error(port, effects_on_any_qp(error), {error.name(), count});
  return qp ? std::optional(qp->qpn) : std::nullopt;
}

void set_error_rate(Port& port, const ProtocolError& error, EventRate rate) {
  port.edit_traffic([&](PortTraffic& traffic, Time now) {
    auto& [counter, effects] = traffic.recurring[error.counter];
    counter.set_rate(rate, now);
    effects = effects_on_any_qp(error);
    return event::ErrorRateSet{error.name(), rate};
  });
}

void connect_qps(const DevicePtr& first, std::uint32_t first_qpn, const DevicePtr& second,
                 std::uint32_t second_qpn) {
  first->resources()->connect(first_qpn, as_peer(second, second_qpn));
  second->resources()->connect(second_qpn, as_peer(first, first_qpn));
}

}  // namespace hcafs::hw
