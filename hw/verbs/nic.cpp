#include "hw/verbs/nic.h"

#include "hw/util/bytes.h"

namespace hcafs::hw::verbs {

void EventSource::send_completion_event() { send_record(to_bytes(handle_)); }

void EventSource::send_record(std::string record) {
  if (!channel_ || !channel_->send(std::move(record))) return;
  ++sent_;
  if (channel_->has_backlog()) commons_->backlogged.insert(channel_);
}

std::uint32_t EventSource::close() {
  const std::shared_ptr<EventChannel> channel = std::exchange(channel_, nullptr);
  const SharedDescriptor source = std::exchange(source_, nullptr);
  if (!channel || sent_ == 0) return 0;
  return sent_ - std::min(sent_, channel->withdraw(handle_, *source));
}

}  // namespace hcafs::hw::verbs
