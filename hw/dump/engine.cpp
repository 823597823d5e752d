#include "hw/dump/engine.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace hcafs::hw {

DumpEngine::DumpEngine(ResourcesPtr resources, const DumpKey& key, std::uint32_t fw_version)
    : resources_(std::move(resources)),
      key_(key),
      kind_(find_segment_kind(key.kind)),
      next_object_(key.index1) {
  SegmentWriter(pending_).begin(key, fw_version);
}

std::optional<DumpEngine::Reply> DumpEngine::access(std::span<char> page) {
  std::size_t size = 0;
  while (size < page.size() && (delivered_ < pending_.size() || !terminated_)) {
    if (delivered_ == pending_.size() && !produce()) {
      if (size == 0) return std::nullopt;
      break;
    }
    const std::size_t copied = pending_.copy(page.data() + size, page.size() - size, delivered_);
    delivered_ += copied;
    size += copied;
  }
  accesses_ = (accesses_ + 1) & 0xf;
  return Reply{accesses_, delivered_ < pending_.size() || !terminated_, size};
}

bool DumpEngine::produce() {
  pending_.clear();
  delivered_ = 0;
  SegmentWriter writer(pending_);
  const bool takes_all = key_.num_of_obj1 >= kActiveObjects || (kind_->flags & kTakesIndex1) == 0;
  const std::uint64_t end =
      takes_all ? ~0ULL : std::uint64_t{key_.index1} + std::max<unsigned>(key_.num_of_obj1, 1);
  std::optional<std::uint32_t> number;
  if (next_object_ < end && next_object_ <= ~0U) number = static_cast<std::uint32_t>(next_object_);
  if (number && takes_all) number = next_object(*number);
  if (!number) {
    if (key_.kind == Code::kMenu) writer.menu();
    writer.terminate();
    terminated_ = true;
    return true;
  }
  if (const auto ring = hides_program_rings_ ? std::nullopt : program_ring(*number)) {
    if (!ring_copy_.valid()) ring_copy_ = resources_->programs().copy_ring(*ring, *number);
    if (ring_copy_.wait_for(std::chrono::microseconds(200)) != std::future_status::ready)
      return false;
  }
  next_object_ = std::uint64_t{*number} + 1;
  if (!dump_object(writer, *number) && !dump_program_object(writer, *number) && !takes_all)
    writer.missing(kind_->index1_name(), *number);
  ring_copy_ = {};
  return true;
}

std::optional<std::uint32_t> DumpEngine::next_object(std::uint32_t from) const {
  const ProgramObjects& programs = resources_->programs();
  const Object object = kind_->object;
  const auto own = resources_->next(object, from);
  const auto live = object == Object::kQp    ? programs.next<ProgramQp>(from)
                    : object == Object::kCq  ? programs.next<ProgramCq>(from)
                    : object == Object::kSrq ? programs.next<ProgramSrq>(from)
                                             : std::nullopt;
  return own && live ? std::min(own, live) : own ? own : live;
}

std::optional<RingKind> DumpEngine::program_ring(std::uint32_t number) const {
  if (resources_->next(kind_->object, number) == number || next_object(number) != number)
    return std::nullopt;
  for (const auto& [code, ring] : {std::pair(Code::kSendBuffer, RingKind::kSend),
                                   {Code::kReceiveBuffer, RingKind::kReceive},
                                   {Code::kSrqBuffer, RingKind::kShared},
                                   {Code::kCqBuffer, RingKind::kCompletion}}) {
    if (code == key_.kind) return ring;
  }
  return std::nullopt;
}

bool DumpEngine::dump_program_object(SegmentWriter& writer, std::uint32_t number) const {
  const ProgramObjects& programs = resources_->programs();
  const auto qp = kind_->object == Object::kQp ? programs.find<ProgramQp>(number) : std::nullopt;
  const auto cq = kind_->object == Object::kCq ? programs.find<ProgramCq>(number) : std::nullopt;
  const auto srq = kind_->object == Object::kSrq ? programs.find<ProgramSrq>(number) : std::nullopt;
  if (!qp && !cq && !srq) return false;
  if (key_.num_of_obj1 == kActiveObjects &&
      ((qp && qp->has_failed()) || (cq && cq->has_overflowed)))
    return true;
  if (const auto ring = program_ring(number); ring || key_.kind == Code::kRdb) {
    // Reads and atomics are answered at once, so no responder resource is ever in use.
    dump_ring(writer, number,
              ring && ring_copy_.valid() ? ring_of(ring_copy_.get(), *ring) : Ring{0});
  } else if (qp) {
    if (!dump_qp_part(writer, *qp)) return true;
    writer.reference(Code::kSendBuffer, number);
    writer.reference(qp->srqn ? Code::kFullSrqc : Code::kReceiveBuffer, qp->srqn.value_or(number));
    for (const std::uint32_t cqn : std::set{qp->send_cq, qp->receive_cq}) {
      if (cqn != 0) writer.reference(Code::kFullCqc, cqn);
    }
  } else if (cq) {
    const bool is_query = key_.kind == Code::kQueryCq;
    encode_context(writer.resource(*kind_, number) + (is_query ? kQueriedCqByte : 0), *cq);
    if (!is_query) writer.reference(Code::kCqBuffer, number);
  } else {
    encode_context(writer.resource(*kind_, number), srq.value());
    writer.reference(Code::kSrqBuffer, number);
  }
  return true;
}

bool DumpEngine::dump_object(SegmentWriter& writer, std::uint32_t number) const {
  const bool takes_idle = key_.num_of_obj1 != kActiveObjects;
  switch (kind_->object) {
    case Object::kQp: {
      const auto qp = resources_->qp(number);
      if (qp && (takes_idle || !qp->has_failed())) dump_qp(writer, *qp);
      return qp.has_value();
    }
    case Object::kCq: {
      const auto cq = resources_->cq(number);
      if (cq && (takes_idle || !cq->qp.has_failed())) dump_cq(writer, *cq);
      return cq.has_value();
    }
    case Object::kSrq: {
      const auto srq = resources_->srq(number);
      if (srq) dump_queue(writer, number, *srq, Code::kSrqBuffer);
      return srq.has_value();
    }
    case Object::kEq: {
      const auto eq = resources_->eq(number);
      if (eq && (takes_idle || !eq->has_overflowed))
        dump_queue(writer, number, *eq, Code::kEqBuffer);
      return eq.has_value();
    }
    case Object::kSlice:
    case Object::kNone:
      break;
  }
  const auto slice = resources_->slice(number);
  if (slice) encode_slice(writer.resource(*kind_, number), *slice, key_.kind != Code::kRxSliceAll);
  return slice.has_value();
}

template <typename Qp>
bool DumpEngine::dump_qp_part(SegmentWriter& writer, const Qp& qp) const {
  char* payload = writer.resource(*kind_, qp.qpn);
  if (key_.kind == Code::kHwCqpc) {
    encode_common_part(payload, qp);
  } else if (key_.kind == Code::kHwSqpc) {
    encode_send_part(payload, qp);
  } else if (key_.kind == Code::kHwRqpc) {
    encode_receive_part(payload, qp);
  } else {
    encode_context(payload + (key_.kind == Code::kQueryQp ? kQueriedQpByte : 0), qp);
  }
  return key_.kind == Code::kFullQpc;
}

void DumpEngine::dump_qp(SegmentWriter& writer, const QueuePair& qp) const {
  if (key_.kind == Code::kSendBuffer) return dump_ring(writer, qp.qpn, send_ring(qp));
  if (key_.kind == Code::kReceiveBuffer) return dump_ring(writer, qp.qpn, receive_ring(qp));
  if (key_.kind == Code::kRdb) return dump_ring(writer, qp.qpn, responder_ring(qp));
  if (!dump_qp_part(writer, qp)) return;
  writer.reference(Code::kSendBuffer, qp.qpn);
  writer.reference(qp.uses_srq ? Code::kFullSrqc : Code::kReceiveBuffer,
                   qp.uses_srq ? kSharedQueue : qp.qpn);
  writer.reference(Code::kFullCqc, qp.send_cq);
  writer.reference(Code::kFullCqc, qp.receive_cq());
}

void DumpEngine::dump_cq(SegmentWriter& writer, const CompletionQueue& cq) const {
  if (key_.kind == Code::kQueryCq)
    return encode_context(writer.resource(*kind_, cq.cqn) + kQueriedCqByte, cq);
  dump_queue(writer, cq.cqn, cq, Code::kCqBuffer);
  if (key_.kind == Code::kFullCqc) writer.reference(Code::kFullEqc, cq.eqn());
}

template <typename Queue>
void DumpEngine::dump_queue(SegmentWriter& writer, std::uint32_t number, const Queue& queue,
                            Code ring) const {
  if (key_.kind == ring) return dump_ring(writer, number, ring_of(queue));
  encode_context(writer.resource(*kind_, number), queue);
  writer.reference(ring, number);
}

void DumpEngine::dump_ring(SegmentWriter& writer, std::uint32_t number, const Ring& ring) const {
  const auto dump_slot = [&](std::uint32_t slot) {
    ring.encode(writer.resource(*kind_, number, slot), ring.entry_in(slot));
  };
  if (key_.num_of_obj2 == kActiveObjects) {
    // Oldest first.
    for (std::uint64_t entry = ring.consumed; entry < ring.produced; ++entry) {
      const auto slot = static_cast<std::uint32_t>(entry % ring.size);
      if (slot >= key_.index2) dump_slot(slot);
    }
    return;
  }
  const std::uint64_t end =
      key_.num_of_obj2 == kAllObjects
          ? ring.size
          : std::uint64_t{key_.index2} + std::max<unsigned>(key_.num_of_obj2, 1);
  for (std::uint32_t slot = key_.index2; slot < std::min<std::uint64_t>(end, ring.size); ++slot)
    dump_slot(slot);
  if (end > ring.size) writer.missing(kind_->index2_name, std::max(key_.index2, ring.size));
}

}  // namespace hcafs::hw
