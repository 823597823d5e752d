#include "hw/verbs/srq.h"

#include <endian.h>

#include "hw/util/bytes.h"

namespace hcafs::hw::verbs {

Srq::Srq(PdPtr pd, EventSource async_events, Setting setting)
    : events(std::move(async_events)), pd_(std::move(pd)), setting_(std::move(setting)) {
  setting_.facts.srqn = pd_->nic->srqs.add(this);
  setting_.facts.pdn = pd_->pdn;
  if (setting_.cq) setting_.facts.cqn = setting_.cq->facts().cqn;
  publish();
}

Srq::~Srq() {
  pd_->nic->srqs.remove(facts().srqn);
  pd_->nic->published->erase<ProgramSrq>(facts().srqn);
}

std::optional<Receive> Srq::take() {
  constexpr std::size_t kLinkBytes = 16;
  ProgramSrq& own = setting_.facts;
  if (posted_ == own.consumed || own.limit != 0) {
    const auto record = read_record(*setting_.memory, own.ring.record);
    posted_ = record ? static_cast<std::uint16_t>(record->first) : own.consumed;
  }
  std::string wqe(own.ring.stride, '\0');
  if (posted_ == own.consumed || setting_.memory->read(own.ring.slot(head_), wqe) != Reach::kDone)
    return std::nullopt;
  Receive receive{parse_receive(std::string_view(wqe).substr(kLinkBytes)), head_, own.pdn,
                  own.cqn.value_or(0), setting_.user_index};
  head_ = static_cast<std::uint16_t>(
      be16toh(from_bytes<std::uint16_t>(std::string_view(wqe).substr(2))) & (own.ring.entries - 1));
  if (static_cast<std::uint16_t>(posted_ - ++own.consumed) < own.limit) {
    own.limit = 0;
    events.send(AsyncEvent::kSrqLimit);
  }
  publish();
  return receive;
}

void Srq::arm(std::uint32_t limit) {
  setting_.facts.limit = limit;
  publish();
}

}  // namespace hcafs::hw::verbs
