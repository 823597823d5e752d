#pragma once

#include <sys/epoll.h>

#include <array>
#include <functional>
#include <map>
#include <span>

#include "hw/os/descriptor.h"
#include "hw/sim/parking.h"

namespace hcafs {

// What the serving thread does: it waits for descriptors, timers and parked calls, and knows
// nothing of what they are for. While nothing happens it does not wake. No exception leaves it.
class EventLoop {
 public:
  struct Timer {
    // In real time: zero if it is due, nothing if it never will be by itself.
    std::function<std::optional<Duration>()> time_left;
    std::function<void()> run;
  };

  explicit EventLoop(Parking& parking) : parking_(parking) {}

  // False if the process had no descriptor left for it.
  [[nodiscard]] bool is_usable() const { return static_cast<bool>(epoll_); }
  // Calls `ready` whenever `descriptor` is readable or hung up. It must not touch the mount.
  void watch(int descriptor, std::function<void()> ready);
  // Changes which epoll events call the watcher of `descriptor`. A hang-up always does.
  void watch_for(int descriptor, std::uint32_t events);
  // Before the descriptor is closed.
  void unwatch(int descriptor);
  void add_timer(Timer timer) { timers_.push_back(std::move(timer)); }
  // Has the next turn call the watcher of `descriptor` without asking epoll, which saves a system
  // call if it is ready. That watcher must not block.
  void expect(int descriptor) { expected_ = descriptor; }

  // Does what there is to do. If `may_wait` is set, it first waits until there is something.
  void turn(bool may_wait);

 private:
  std::span<const epoll_event> next_events(bool may_wait);
  [[nodiscard]] int timeout() const;

  Parking& parking_;
  Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  std::map<int, std::function<void()>> watchers_;
  std::vector<Timer> timers_;
  std::array<epoll_event, 8> events_{};
  int expected_ = -1;
  unsigned turns_ = 0;
};

}  // namespace hcafs
