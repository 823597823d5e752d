#include "hw/verbs/event_channel.h"

#include <poll.h>
#include <rdma/ib_user_verbs.h>
#include <sys/socket.h>

#include "hw/util/bytes.h"

namespace hcafs::hw::verbs {

std::string async_record(std::uint64_t element, AsyncEvent type) {
  return to_bytes(ib_uverbs_async_event_desc{element, static_cast<std::uint32_t>(type), 0});
}

bool EventChannel::send(std::string record) {
  constexpr std::size_t kLongestBacklog = 1 << 15;
  if (backlog_.size() >= kLongestBacklog) return false;
  backlog_.push_back(std::move(record));
  flush();
  return true;
}

void EventChannel::flush() {
  for (; !backlog_.empty(); backlog_.pop_front()) {
    const std::string& record = backlog_.front();
    if (::send(sink_->get(), record.data(), record.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
        errno == EAGAIN)
      return;
  }
}

std::uint32_t EventChannel::withdraw(std::uint64_t handle, const Descriptor& source) {
  std::deque<std::string> unread;
  std::array<char, sizeof(ib_uverbs_async_event_desc)> record{};
  for (ssize_t size = 0;
       (size = recv(source.get(), record.data(), record.size(), MSG_DONTWAIT)) > 0;)
    unread.emplace_back(record.data(), static_cast<std::size_t>(size));
  backlog_.insert(backlog_.begin(), unread.begin(), unread.end());
  const std::size_t count = std::erase_if(
      backlog_, [&](const std::string& each) { return from_bytes<std::uint64_t>(each) == handle; });
  flush();
  return static_cast<std::uint32_t>(count);
}

bool EventChannel::is_abandoned() const {
  pollfd state{sink_->get(), 0, 0};
  return poll(&state, 1, 0) > 0;
}

}  // namespace hcafs::hw::verbs
