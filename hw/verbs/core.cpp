#include "hw/verbs/core.h"

#include "hw/verbs/transport.h"

namespace hcafs::hw::verbs {
namespace {

// A context that has posted nothing for so long goes back to sleep.
constexpr std::chrono::milliseconds kQuiet{2};

// Returns whether the queue pair waits for its links, and has posted enough to keep them busy
// during a long nap. The estimate takes each waiting block for a message like the current one.
bool is_streaming(const Qp& qp) {
  constexpr std::uint64_t kDeepBytes = 32 << 20;
  const auto blocks = static_cast<std::uint16_t>(qp.facts.sends_posted - qp.facts.sends_done);
  return qp.transfer.arrival && qp.transfer.request &&
         blocks * qp.transfer.request->length >= kDeepBytes;
}

RingCopy copy_of(const Memory& memory, const RingPlace& place, std::uint32_t consumed,
                 std::uint32_t waiting) {
  constexpr std::uint64_t kMostBytes = 16 << 20;
  RingCopy copy{place, consumed, std::uint64_t{consumed} + std::min(waiting, place.entries),
                std::string(std::min(place.bytes(), kMostBytes), '\0')};
  if (memory.read(place.address, copy.bytes) != Reach::kDone) copy.bytes.clear();
  return copy;
}

}  // namespace

Context& Core::open(std::uint64_t id, const Context::Setting& setting) {
  if (Context* known = find(id)) return *known;
  NicPtr nic = nics_[setting.device].lock();
  if (!nic)
    nics_[setting.device] = nic = std::make_shared<Nic>(commons, setting.device, setting.published);
  // The doorbell page may be in the page cache already.
  awake_[id] = {RealTime::clock::now()};
  return contexts_.try_emplace(id, nic, setting).first->second;
}

Context* Core::find(std::uint64_t id) {
  const auto found = contexts_.find(id);
  return found != contexts_.end() ? &found->second : nullptr;
}

void Core::close(std::uint64_t id) {
  awake_.erase(id);
  contexts_.erase(id);
}

void Core::remove_device(std::uint64_t device) {
  std::erase_if(contexts_, [&](const auto& each) { return each.second.nic->id == device; });
  std::erase_if(awake_, [&](const auto& each) { return !contexts_.contains(each.first); });
  nics_.erase(device);
}

void Core::hear_doorbell(std::uint64_t context) {
  if (!contexts_.contains(context)) return;
  Vigil& vigil = awake_[context];
  vigil.last_work = last_work_ = RealTime::clock::now();
  vigil.has_rung = true;
}

void Core::note_page_dropped(std::uint64_t context) {
  const auto found = awake_.find(context);
  if (found == awake_.end()) return;
  found->second.is_dropping_page = false;
  // A write that came before the drop has not been heard, but its record is in place by now.
  const RealTime now = RealTime::clock::now();
  if (contexts_.at(context).doorbells->scan_all(now)) {
    found->second.last_work = now;
  } else if (!found->second.has_rung) {
    awake_.erase(found);
  }
}

void Core::look_for_work() {
  const RealTime now = RealTime::clock::now();
  for (auto& [id, vigil] : awake_) {
    if (contexts_.at(id).doorbells->scan_some(now)) vigil.last_work = last_work_ = now;
    if (vigil.is_dropping_page || now - vigil.last_work < kQuiet) continue;
    vigil = {now, true, false};
    hooks.drop_page(id);
  }
}

void Core::work() {
  const RealTime start = RealTime::clock::now();
  RealTime now = start;
  while (Qp* qp = now - start < std::chrono::microseconds(500) ? commons.timetable.take_due(now)
                                                               : nullptr) {
    const std::uint16_t done = qp->facts.sends_done;
    take_turn(*qp);
    now = RealTime::clock::now();
    if (qp->facts.sends_done != done) last_work_ = now;
    // Waking for each message of a stream would cost more than the message does.
    if (is_streaming(*qp)) nap_end_ = now + std::chrono::microseconds(100);
  }
  std::erase_if(commons.backlogged, [](const std::shared_ptr<EventChannel>& channel) {
    channel->flush();
    return !channel->has_backlog() || channel.use_count() == 1;
  });
  if (commons.counted.empty() || now < next_report_) return;
  next_report_ = now + std::chrono::milliseconds(10);
  hooks.note_counted(std::exchange(commons.counted, {}));
}

std::optional<RealTime> Core::next_round() const {
  const RealTime now = RealTime::clock::now();
  RealTime next = commons.timetable.next().value_or(RealTime::max());
  // Spinning would take the core from a program that polls, so even a busy engine naps.
  if (!awake_.empty())
    next = std::min(
        next, now + std::clamp<Duration>((now - last_work_) / 8, std::chrono::microseconds(10),
                                         std::chrono::microseconds(250)));
  if (!commons.backlogged.empty()) next = std::min(next, now + std::chrono::milliseconds(5));
  if (!commons.counted.empty()) next = std::min(next, next_report_);
  return next != RealTime::max() ? std::optional(std::max(next, nap_end_)) : std::nullopt;
}

RingCopy Core::copy_ring(std::uint64_t device, RingKind kind, std::uint32_t number) const {
  const auto found = commons.nics.find(device);
  if (found == commons.nics.end()) return {};
  const Nic& nic = *found->second;
  const auto posted_since = [](const Memory& memory, const RingPlace& place,
                               std::uint16_t consumed) {
    const auto record = read_record(memory, place.record);
    return copy_of(memory, place, consumed,
                   record ? static_cast<std::uint16_t>(record->first - consumed) : 0);
  };
  if (kind == RingKind::kCompletion) {
    Cq* cq = nic.cqs.find(number);
    if (cq == nullptr) return {};
    const std::uint32_t waiting = std::min(cq->unpolled(), cq->facts().ring.entries);
    return copy_of(cq->memory(), cq->facts().ring, cq->facts().produced - waiting, waiting);
  }
  if (kind == RingKind::kShared) {
    const Srq* srq = nic.srqs.find(number);
    return srq != nullptr
               ? posted_since(*srq->setting().memory, srq->facts().ring, srq->facts().consumed)
               : RingCopy();
  }
  const auto entry = nic.qps.find(number);
  if (entry == nic.qps.end() || !entry->second->setting.memory) return {};
  Qp& qp = *entry->second;
  qp.read_doorbell();
  qp.publish();
  if (kind == RingKind::kReceive)
    return posted_since(*qp.setting.memory, qp.facts.receives, qp.facts.receives_done);
  return copy_of(*qp.setting.memory, qp.facts.sends, qp.facts.sends_done,
                 static_cast<std::uint16_t>(qp.facts.sends_posted - qp.facts.sends_done));
}

void Core::inject(std::uint64_t device, std::uint32_t qpn, Meter error, std::uint64_t count) const {
  const auto nic = commons.nics.find(device);
  if (nic == commons.nics.end() || !nic->second->qps.contains(qpn)) return;
  Qp& qp = *nic->second->qps.at(qpn);
  const ProtocolError& kind = protocol_error_of(error);
  Qp* peer = kind.at_peer && qp.facts.is_reliable() ? peer_of(qp) : nullptr;
  qp.inject(kind);
  if (peer == nullptr || peer->facts.has_failed()) return;
  const ProtocolError& seen = protocol_error_of(kind.at_peer.value());
  // The peer has sent each NAK that the retries ran into.
  const std::uint64_t times = seen.failure ? 1 : count * std::max(1U, kind.also.second);
  peer->count(seen.counter, times);
  peer->count(meter("diagnostic_events"), times);
  peer->inject(seen);
}

}  // namespace hcafs::hw::verbs
