#include "hw/queues/resources.h"

#include <algorithm>
#include <utility>

namespace hcafs::hw {
namespace {

constexpr std::uint64_t Work::*kWorkCounts[] = {&Work::sent, &Work::requests, &Work::receives,
                                                &Work::reads};

// An opcode that the transport does not support becomes the nearest one that it does.
Message as_carried_by(QpType type, Message message) {
  const bool knows_it =
      type == QpType::kRc || (type == QpType::kUc && message.opcode == SendOpcode::kWrite);
  if (!knows_it) message.opcode = SendOpcode::kSend;
  return message;
}

std::uint64_t events_of(const CompletionQueue& cq) { return cq.consumed() / kCompletionsPerEvent; }

template <typename Map>
std::optional<std::uint32_t> key_from(const Map& map, std::uint32_t from) {
  const auto found = map.lower_bound(from);
  return found == map.end() ? std::nullopt : std::optional(found->first);
}

std::optional<std::uint32_t> in_range_from(std::uint32_t first, std::uint32_t count,
                                           std::uint32_t from) {
  return from < first + count ? std::optional(std::max(first, from)) : std::nullopt;
}

}  // namespace

void Resources::WorkShare::distribute(const Work& totals) {
  for (const auto count : kWorkCounts) {
    const std::uint64_t share = working == 0 ? 0 : (totals.*count - distributed.*count) / working;
    each.*count += share;
    distributed.*count = working == 0 ? totals.*count : distributed.*count + share * working;
  }
}

void Resources::State::raise(EventType type, std::uint32_t number) {
  async.events.resize(kRingSize);
  async.events[async.produced++ % kRingSize] = {type, number};
}

void Resources::State::handle_events_of(std::uint32_t qpn) {
  const std::uint64_t oldest = async.produced - std::min<std::uint64_t>(async.produced, kRingSize);
  async.handled = std::max(oldest, async.handled);
  const auto at = [&](std::uint64_t index) -> QueueEvent& {
    return async.events[index % kRingSize];
  };
  // Each such event moves to the front, so that the events of other queue pairs stay unconsumed.
  for (std::uint64_t index = async.handled; index < async.produced; ++index) {
    if (at(index).type == EventType::kCqError || at(index).number != qpn) continue;
    for (std::uint64_t place = index; place > async.handled; --place)
      std::swap(at(place), at(place - 1));
    ++async.handled;
  }
}

Resources::Resources(PortNumber first_port, std::uint32_t ports, Activity activity,
                     ProgramObjectsPtr programs)
    : first_port_(first_port),
      ports_(ports),
      activity_(std::move(activity)),
      programs_(std::move(programs)) {
  state_.with([&](State& state) {
    state.shares.resize(ports);
    std::uint32_t qpn = kFirstQp;
    add(state, qpn++, {.port = first_port});
    add(state, qpn++, {.port = first_port, .uses_srq = true});
    add(state, qpn++, {.port = first_port, .type = QpType::kUc});
    add(state, qpn++, {.port = first_port, .type = QpType::kUd});
    for (std::uint32_t index = 1; index < ports; ++index)
      add(state, qpn++, {.port = first_port + index});
  });
}

void Resources::add(State& state, std::uint32_t qpn, const NewQps& request) const {
  state.handle_events_of(qpn);
  WorkShare& share = state.shares.at(request.port - first_port_);
  ++share.qps;
  ++share.working;
  const std::uint32_t send_cq = kFirstCq + 2 * state.cq_pairs.take();
  state.qp_of_cq[send_cq] = qpn;
  state.qps[qpn] = {.qpn = qpn,
                    .port = request.port,
                    .type = request.type,
                    .uses_srq = request.uses_srq,
                    .send_cq = send_cq,
                    .work = share.each};
}

Result<std::vector<std::uint32_t>> Resources::plan(const State& state,
                                                   const NewQps& request) const {
  if (request.port - first_port_ >= ports_) return invalid("there is no port {}", request.port);
  if (state.qps.size() + request.count > kMaxQps)
    return failure(ENOMEM, "a device has at most {} queue pairs", kMaxQps);
  std::vector<std::uint32_t> numbers;
  for (std::uint32_t qpn = request.qpn.value_or(kFirstQp); numbers.size() < request.count; ++qpn) {
    if (qpn > kMaxQpn) return invalid("a queue pair's number is {:#x} at most", kMaxQpn);
    if (!state.qps.contains(qpn) && !programs_->find<ProgramQp>(qpn)) {
      numbers.push_back(qpn);
    } else if (request.qpn) {
      return failure(EEXIST, "queue pair {:#x} exists already", qpn);
    }
  }
  return numbers;
}

Result<std::vector<std::uint32_t>> Resources::plan(const NewQps& request) const {
  return state_.with([&](const State& state) { return plan(state, request); });
}

Result<std::vector<std::uint32_t>> Resources::create(const NewQps& request) {
  return state_.with([&](State& state) -> Result<std::vector<std::uint32_t>> {
    std::vector<std::uint32_t> numbers = TRY(plan(state, request));
    state.shares.at(request.port - first_port_).distribute(activity_(request.port).work);
    for (const std::uint32_t qpn : numbers) add(state, qpn, request);
    return numbers;
  });
}

QueuePair Resources::current(const State& state, QueuePair qp, Instant& instant) const {
  if (qp.has_failed()) return qp;
  const auto [entry, is_first] = instant.try_emplace(qp.port);
  if (is_first) entry->second = activity_(qp.port);
  const PortActivity& activity = entry->second;
  WorkShare share = state.shares.at(qp.port - first_port_);
  share.distribute(activity.work);
  for (const auto count : kWorkCounts) qp.work.*count = share.each.*count - qp.work.*count;
  // Every datagram takes a receive buffer, and only a reliable connection serves reads.
  if (qp.type == QpType::kUd) qp.work.receives = qp.work.requests;
  if (qp.type != QpType::kRc) qp.work.reads = 0;
  qp.outgoing = as_carried_by(qp.type, activity.outgoing);
  qp.incoming = as_carried_by(qp.type, activity.incoming);
  qp.mtu = activity.mtu;
  return qp;
}

QueuePair Resources::stop(State& state, const QueuePair& qp) const {
  if (qp.has_failed()) return qp;
  Instant instant;
  QueuePair last = current(state, qp, instant);
  WorkShare& share = state.shares.at(qp.port - first_port_);
  share.distribute(instant.at(qp.port).work);
  --share.working;
  return last;
}

Status Resources::destroy(std::uint32_t qpn) {
  return state_.with([&](State& state) -> Status {
    const auto removed = state.qps.extract(qpn);
    if (!removed) return failure(ENOENT, "there is no queue pair {:#x}", qpn);
    const QueuePair last = stop(state, removed.mapped());
    for (const std::uint32_t cqn : {last.send_cq, last.receive_cq()}) {
      const CompletionQueue cq{cqn, last};
      state.earlier_events.at(cq.eqn() - kFirstCompletionEq) += events_of(cq);
    }
    if (last.uses_srq) state.earlier_shared_receives += last.work.receives + last.failed_receives();
    --state.shares.at(last.port - first_port_).qps;
    state.qp_of_cq.erase(last.send_cq);
    state.cq_pairs.give_back((last.send_cq - kFirstCq) / 2);
    return {};
  });
}

void Resources::connect(std::uint32_t qpn, QpPeer peer) {
  state_.with(
      [&](State& state) { state.qps.at(qpn).peer = std::make_shared<QpPeer>(std::move(peer)); });
}

QueuePair Resources::fail(std::uint32_t qpn, const QpFailure& failure) {
  return state_.with([&](State& state) {
    QueuePair& qp = state.qps.at(qpn);
    qp = stop(state, qp);
    qp.fail(failure);
    if (failure.event == EventType::kCqError) {
      state.raise(EventType::kCqError, qp.send_cq);
      state.raise(EventType::kQueueFatal, qpn);
    } else if (failure.event) {
      state.raise(*failure.event, qpn);
    }
    if (qp.uses_srq && qp.state == QpState::kError) state.raise(EventType::kLastWqe, qpn);
    return qp;
  });
}

void Resources::note_new_program_qp(std::uint32_t qpn) {
  state_.with([&](State& state) { state.handle_events_of(qpn); });
}

void Resources::note_program_failure(std::uint32_t qpn, const QpFailure& failure) {
  if (!failure.event) return;
  state_.with([&](State& state) {
    state.raise(failure.event == EventType::kCqError ? EventType::kQueueFatal : *failure.event,
                qpn);
  });
}

void Resources::overflow_async_events() {
  state_.with([](State& state) { state.async.has_overflowed = true; });
}

std::size_t Resources::qp_count() const {
  return state_.with([](const State& state) { return state.qps.size(); });
}

std::optional<QueuePair> Resources::qp(std::uint32_t qpn) const {
  return state_.with([&](const State& state) -> std::optional<QueuePair> {
    const auto found = state.qps.find(qpn);
    if (found == state.qps.end()) return std::nullopt;
    Instant instant;
    return current(state, found->second, instant);
  });
}

std::optional<CompletionQueue> Resources::cq(std::uint32_t cqn) const {
  return state_.with([&](const State& state) -> std::optional<CompletionQueue> {
    const auto found = state.qp_of_cq.find(cqn & ~1U);
    if (found == state.qp_of_cq.end()) return std::nullopt;
    Instant instant;
    return CompletionQueue{cqn, current(state, state.qps.at(found->second), instant)};
  });
}

std::optional<SharedReceiveQueue> Resources::srq(std::uint32_t srqn) const {
  if (srqn != kSharedQueue) return std::nullopt;
  return state_.with([&](const State& state) {
    SharedReceiveQueue queue{state.earlier_shared_receives, activity_(first_port_).incoming.bytes};
    Instant instant;
    for (const auto& [qpn, stored] : state.qps) {
      if (stored.uses_srq)
        queue.consumed += current(state, stored, instant).work.receives + stored.failed_receives();
    }
    return queue;
  });
}

std::optional<EventQueue> Resources::eq(std::uint32_t eqn) const {
  if (next(Object::kEq, eqn) != eqn) return std::nullopt;
  return state_.with([&](const State& state) {
    if (eqn == kAsyncEq) return state.async;
    EventQueue queue{.eqn = eqn, .produced = state.earlier_events.at(eqn - kFirstCompletionEq)};
    Instant instant;
    for (const auto& [qpn, stored] : state.qps) {
      for (const std::uint32_t cqn : {stored.send_cq, stored.receive_cq()}) {
        const CompletionQueue cq{cqn, current(state, stored, instant)};
        if (cq.eqn() != eqn || events_of(cq) == 0) continue;
        queue.produced += events_of(cq);
        if (queue.events.size() < kRingSize) queue.events.push_back({EventType::kCompletion, cqn});
      }
    }
    return queue;
  });
}

std::optional<Slice> Resources::slice(std::uint32_t index) const {
  if (index >= ports_) return std::nullopt;
  return state_.with([&](const State& state) {
    const WorkShare& share = state.shares.at(index);
    return Slice{first_port_ + index, share.qps, share.qps - share.working,
                 activity_(first_port_ + index)};
  });
}

std::optional<std::uint32_t> Resources::next(Object object, std::uint32_t from) const {
  switch (object) {
    case Object::kQp:
      return state_.with([&](const State& state) { return key_from(state.qps, from); });
    case Object::kCq: {
      const auto pair =
          state_.with([&](const State& state) { return key_from(state.qp_of_cq, from & ~1U); });
      return pair ? std::optional(std::max(*pair, from)) : std::nullopt;
    }
    case Object::kSrq:
      return in_range_from(kSharedQueue, 1, from);
    case Object::kEq:
      return from <= kAsyncEq ? kAsyncEq : in_range_from(kFirstCompletionEq, kCompletionEqs, from);
    case Object::kSlice:
      return in_range_from(0, ports_, from);
    case Object::kNone:
      break;
  }
  return std::nullopt;
}

std::vector<std::uint32_t> Resources::numbers(Object object) const {
  std::vector<std::uint32_t> all;
  for (auto number = next(object, 0); number; number = next(object, *number + 1))
    all.push_back(*number);
  return all;
}

}  // namespace hcafs::hw
