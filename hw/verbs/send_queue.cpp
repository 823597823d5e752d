#include "hw/verbs/send_queue.h"

#include "hw/verbs/wqe.h"

namespace hcafs::hw::verbs {

bool SendQueue::note_posted(std::uint16_t counter, RealTime now) {
  const std::size_t added = static_cast<std::uint16_t>(counter - qp_.sends_posted);
  if (waiting() + added > qp_.sends.entries) return false;
  if (added > 0) postings_.emplace_back(added, now);
  qp_.sends_posted = counter;
  return true;
}

std::string_view SendQueue::front() {
  constexpr std::size_t kBlocksAtOnce = 64;
  const auto held = [&] { return std::string_view(blocks_).substr(offset_); };
  const auto wanted = [&] { return std::min(blocks_of_send(held()), waiting()) * kBlockBytes; };
  if (held().empty() || held().size() < wanted()) {
    const RingPlace& ring = qp_.sends;
    blocks_.assign(std::min(waiting(), kBlocksAtOnce) * kBlockBytes, '\0');
    offset_ = 0;
    // The blocks may wrap around the end of the ring.
    const std::uint64_t start = ring.slot(qp_.sends_done);
    const std::size_t first =
        std::min<std::uint64_t>(blocks_.size(), ring.address + ring.bytes() - start);
    if (memory_->read(start, std::span(blocks_).first(first)) != Reach::kDone ||
        (first < blocks_.size() &&
         memory_->read(ring.address, std::span(blocks_).subspan(first)) != Reach::kDone))
      blocks_.assign(kBlockBytes, '\0');
  }
  return held().substr(0, wanted());
}

void SendQueue::pop() {
  const std::size_t bytes = front().size();
  offset_ += bytes;
  qp_.sends_done = static_cast<std::uint16_t>(qp_.sends_done + bytes / kBlockBytes);
  for (std::size_t left = bytes / kBlockBytes; left > 0; --left) {
    if (--postings_.front().first == 0) postings_.pop_front();
  }
}

void SendQueue::reset() {
  qp_.sends_posted = qp_.sends_done = 0;
  blocks_.clear();
  offset_ = 0;
  postings_.clear();
}

}  // namespace hcafs::hw::verbs
