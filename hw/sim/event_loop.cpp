#include "hw/sim/event_loop.h"

#include <algorithm>

#include "hw/util/exceptions.h"

namespace hcafs {

void EventLoop::watch(int descriptor, std::function<void()> ready) {
  epoll_event wanted{EPOLLIN, {.fd = descriptor}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &wanted);
  watchers_[descriptor] = std::move(ready);
}

void EventLoop::watch_for(int descriptor, std::uint32_t events) {
  epoll_event wanted{events, {.fd = descriptor}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, descriptor, &wanted);
}

void EventLoop::unwatch(int descriptor) {
  if (watchers_.erase(descriptor) > 0) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

int EventLoop::timeout() const {
  constexpr Duration kForEver = Duration::max();
  Duration left = kForEver;
  for (const Timer& timer : timers_) left = std::min(left, timer.time_left().value_or(kForEver));
  if (const auto retry = parking_.next_retry())
    left = std::clamp(Duration(*retry - RealTime::clock::now()), Duration::zero(), left);
  if (left == kForEver) return -1;
  return static_cast<int>(
      std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(left, std::chrono::hours(24)))
          .count());
}

std::span<const epoll_event> EventLoop::next_events(bool may_wait) {
  // So that one busy descriptor does not starve the others.
  constexpr unsigned kTurnsBetweenPolls = 16;
  const int expected = std::exchange(expected_, -1);
  if (expected >= 0 && ++turns_ % kTurnsBetweenPolls != 0) {
    events_.front().data.fd = expected;
    return std::span(events_).first(1);
  }
  const int count = epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                               expected >= 0 || !may_wait ? 0 : timeout());
  if (count > 0) parking_.pacer().note_request();
  return std::span(events_).first(static_cast<std::size_t>(std::max(count, 0)));
}

void EventLoop::turn(bool may_wait) {
  const std::span<const epoll_event> events = next_events(may_wait);

  for (const epoll_event& event : events) {
    const auto watcher = watchers_.find(event.data.fd);
    if (watcher == watchers_.end()) continue;
    // A copy, since it may end its own watch.
    const auto ready = watcher->second;
    static_cast<void>(contain_exceptions("a request", ready));
  }
  for (const Timer& timer : timers_) {
    if (timer.time_left() == Duration::zero())
      static_cast<void>(contain_exceptions("a timer", timer.run));
  }
  parking_.retry();
}

}  // namespace hcafs
