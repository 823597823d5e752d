#include "hw/verbs/qp.h"

namespace hcafs::hw::verbs {

Qp::Qp(NicPtr device, Doorbells& doorbells, EventSource async_events, Setting given)
    : nic(std::move(device)),
      setting(std::move(given)),
      facts(setting.facts),
      events(std::move(async_events)),
      sends(setting.memory.get(), facts) {
  if (setting.pd) facts.pdn = setting.pd->pdn;
  if (setting.send_cq) facts.send_cq = setting.send_cq->facts().cqn;
  if (setting.receive_cq) facts.receive_cq = setting.receive_cq->facts().cqn;
  if (setting.srq) facts.srqn = setting.srq->facts().srqn;
  nic->qps[facts.qpn] = this;
  publish();
  if (facts.sends.entries > 0)
    watch_ = doorbells.watch(setting.memory, facts.sends.record,
                             [this](Record record, RealTime now) { return hear(record, now); });
}

Qp::~Qp() {
  for (const Gid& group : groups) nic->commons.multicast_members.erase({group, this});
  nic->commons.timetable.remove(*this);
  nic->qps.erase(facts.qpn);
  nic->published->erase<ProgramQp>(facts.qpn);
}

void Qp::count(Meter error, std::uint64_t amount) const {
  const PortView* own = port();
  if (own == nullptr) return;
  own->errors->add(error, amount);
  nic->commons.counted.insert(own->id);
}

bool Qp::hear(Record record, RealTime now) {
  // After a reset the provider clears the record only once the command has returned.
  if (facts.stage == Stage::kReset) return false;
  facts.receives_posted = static_cast<std::uint16_t>(record.first);
  const auto counter = static_cast<std::uint16_t>(record.second);
  if (counter == facts.sends_posted || facts.stage < Stage::kRts) return false;
  if (!sends.note_posted(counter, now)) {
    if (facts.stage == Stage::kError) return false;
    count(meter("num_baddb"));
    enter(Stage::kError);
    events.send(AsyncEvent::kQpFatal);
  }
  nic->commons.timetable.set(*this, facts.has_failed() ? now : std::max(now, ready));
  return true;
}

void Qp::read_doorbell() {
  if (!setting.memory) return;
  if (const auto record = read_record(*setting.memory, facts.sends.record))
    hear(*record, RealTime::clock::now());
}

void Qp::enter(Stage stage) {
  const Stage former = std::exchange(facts.stage, stage);
  if (stage == Stage::kReset) {
    sends.reset();
    facts.receives_posted = facts.receives_done = 0;
    facts.retries_used = facts.rnr_retries_used = 0;
    facts.attributes = {};
    incoming.reset();
    has_heard_peer = false;
    send_syndrome_ = receive_syndrome_ = kFlushedSyndrome;
  }
  if (stage == Stage::kReset || facts.has_failed()) {
    transfer = {};
    ready = {};
  }
  if (stage == Stage::kError && former != stage) {
    owes_last_wqe_event_ = setting.srq || setting.xrc;
    last_flush_ = RealTime::clock::now();
  }
  publish();
  nic->commons.timetable.set(*this, RealTime::clock::now());
}

void Qp::stop(const QpFailure& how) {
  const bool still_receives = !facts.is_reliable() && !how.at_responder && how.syndrome != 0 &&
                              how.syndrome != kFlushedSyndrome;
  if (how.syndrome != 0) (how.at_responder ? receive_syndrome_ : send_syndrome_) = how.syndrome;
  enter(still_receives ? Stage::kSendError : Stage::kError);
  if (how.event == EventType::kInvalidRequest) events.send(AsyncEvent::kInvalidRequest);
  if (how.event == EventType::kAccessError) events.send(AsyncEvent::kAccessError);
  if (how.event == EventType::kCqError) events.send(AsyncEvent::kQpFatal);
}

void Qp::fail(Meter error) {
  count(error);
  count(meter("diagnostic_events"));
  const std::optional<QpFailure>& how = protocol_error_of(error).failure;
  if (!how || facts.stage == Stage::kError) return;
  stop(*how);
  nic->commons.report(
      {{nic->id, facts.attributes.port}, facts.qpn, error, facts.stage == Stage::kSendError});
}

void Qp::inject(const ProtocolError& error) {
  if (!error.failure || facts.stage < Stage::kRtr || facts.stage == Stage::kError) return;
  const QpFailure& how = *error.failure;
  read_doorbell();
  if (how.event == EventType::kCqError && setting.send_cq) setting.send_cq->overflow();
  const bool has_culprit =
      how.syndrome != 0 && (how.at_responder ? take_receive(setting.srq.get()) : !sends.is_empty());
  if (error.counter == meter("sq_num_tree")) facts.retries_used = facts.attributes.retries;
  if (error.counter == meter("sq_num_rree")) facts.rnr_retries_used = facts.attributes.rnr_retries;
  stop(how);
  // With no completion to report the error, only an event can.
  if (!has_culprit && !how.event && facts.stage == Stage::kError) events.send(AsyncEvent::kQpFatal);
}

void Qp::push(Cq* cq, const Completion& completion) {
  publish();
  if (cq != nullptr && !cq->push(completion) && facts.stage != Stage::kError)
    fail(meter("num_cqovf"));
}

void Qp::complete_send() {
  const SendRequest request = std::move(transfer.request.value());
  const std::uint16_t counter = facts.sends_done;
  transfer = {};
  sends.pop();
  if (!request.is_signalled) return;
  push(setting.send_cq.get(), {.qpn = facts.qpn,
                               .user_index = facts.user_index,
                               .wqe_counter = counter,
                               .wqe_opcode = static_cast<std::uint8_t>(request.opcode),
                               .bytes = static_cast<std::uint32_t>(request.length)});
}

bool Qp::take_receive(Srq* shared) {
  if (incoming) return true;
  if (shared != nullptr) {
    incoming = shared->take();
    if (incoming && !shared->facts().cqn) {
      incoming->cqn = facts.receive_cq;
      incoming->user_index = facts.user_index;
    }
    return incoming.has_value();
  }
  const RingPlace& ring = facts.receives;
  if (ring.entries == 0) return false;
  // A receive rings no doorbell, so the record is read when a message needs one.
  if (facts.receives_posted == facts.receives_done) {
    if (const auto record = read_record(*setting.memory, ring.record))
      facts.receives_posted = static_cast<std::uint16_t>(record->first);
  }
  const auto waiting = static_cast<std::uint16_t>(facts.receives_posted - facts.receives_done);
  std::string wqe(ring.stride, '\0');
  if (waiting == 0 || waiting > ring.entries ||
      setting.memory->read(ring.slot(facts.receives_done), wqe) != Reach::kDone) {
    facts.receives_posted = facts.receives_done;
    return false;
  }
  incoming = {parse_receive(wqe), facts.receives_done++, facts.pdn, facts.receive_cq,
              facts.user_index};
  return true;
}

void Qp::complete_receive(Completion completion) {
  const Receive receive = std::exchange(incoming, std::nullopt).value();
  completion.qpn = facts.qpn;
  completion.user_index = receive.user_index;
  completion.wqe_counter = receive.index;
  push(nic->cqs.find(receive.cqn), completion);
}

void Qp::flush_sends() {
  while (!sends.is_empty()) {
    const Completion completion{.kind = Completion::Kind::kRequesterError,
                                .qpn = facts.qpn,
                                .user_index = facts.user_index,
                                .wqe_counter = facts.sends_done,
                                .wqe_opcode = opcode_of_send(sends.front()),
                                .syndrome = std::exchange(send_syndrome_, kFlushedSyndrome)};
    sends.pop();
    if (completion.syndrome == kFlushedSyndrome) count(meter("sq_num_wrfe"));
    push(setting.send_cq.get(), completion);
  }
}

void Qp::flush_receives() {
  // An SRQ keeps its receives for the other queue pairs.
  for (std::uint32_t left = facts.receives.entries + 1; left > 0 && take_receive(nullptr); --left) {
    const std::uint8_t syndrome = std::exchange(receive_syndrome_, kFlushedSyndrome);
    if (syndrome == kFlushedSyndrome) count(meter("rq_num_wrfe"));
    complete_receive({.kind = Completion::Kind::kResponderError, .syndrome = syndrome});
    last_flush_ = RealTime::clock::now();
  }
}

void Qp::flush() {
  // The completion that tells the cause comes before those that are only flushed.
  if (facts.stage == Stage::kError && receive_syndrome_ != kFlushedSyndrome) flush_receives();
  flush_sends();
  if (facts.stage != Stage::kError) return;
  flush_receives();
  if (std::exchange(owes_last_wqe_event_, false)) events.send(AsyncEvent::kLastWqe);
  if (facts.receives.entries == 0) return;
  // Receives that are posted from now on ring no doorbell either, so a timer must look for them.
  const RealTime now = RealTime::clock::now();
  nic->commons.timetable.set(
      *this, now + std::clamp<Duration>((now - last_flush_) / 4, std::chrono::microseconds(200),
                                        std::chrono::milliseconds(200)));
}

}  // namespace hcafs::hw::verbs
