#include "mount/supervisor/backlogs.h"

#include <sys/timerfd.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace hcafs::mount {
namespace {

constexpr std::size_t kMaxBacklogs = 64;
constexpr std::size_t kMaxBacklogBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxOverruns = 4096;
constexpr Duration kShortestFlushWait = std::chrono::milliseconds(2);
constexpr Duration kLongestFlushWait = std::chrono::milliseconds(500);

}  // namespace

Backlogs::Backlogs(EventLoop& loop, std::function<void(Descriptor)> discard)
    : loop_(loop),
      discard_(std::move(discard)),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  loop_.watch(timer_.get(), [this] { flush_due(); });
}

Backlogs::~Backlogs() { loop_.unwatch(timer_.get()); }

void Backlogs::send(const NetlinkSocket& socket, std::vector<std::string> datagrams) {
  const auto [entry, is_new] = backlogs_.try_emplace(socket.cookie());
  Backlog& backlog = entry->second;
  if (is_new) backlog.progressed = RealTime::clock::now();
  for (std::string& datagram : datagrams) {
    backlog.bytes += datagram.size();
    backlog.datagrams.push_back(std::move(datagram));
  }
  if (flush(socket)) return;
  enforce_bounds();
  set_timer();
}

bool Backlogs::flush(const NetlinkSocket& socket) {
  const auto entry = backlogs_.find(socket.cookie());
  if (entry == backlogs_.end()) return true;
  Backlog& backlog = entry->second;
  backlog.process = socket.process();
  backlog.number = socket.number();
  for (; !backlog.datagrams.empty(); backlog.datagrams.pop_front()) {
    const Status pushed = socket.push(backlog.datagrams.front());
    if (pushed.code() == EAGAIN) {
      // The longer nobody has read, the less often we look.
      const RealTime now = RealTime::clock::now();
      backlog.due = now + std::clamp(Duration(now - backlog.progressed), kShortestFlushWait,
                                     kLongestFlushWait);
      return false;
    }
    if (!pushed) {
      drop(entry->first);
      return true;
    }
    backlog.bytes -= backlog.datagrams.front().size();
    backlog.progressed = RealTime::clock::now();
  }
  backlogs_.erase(entry);
  return true;
}

bool Backlogs::take_overrun(const NetlinkSocket& socket) {
  return std::erase(overruns_, socket.cookie()) > 0;
}

void Backlogs::flush_due() {
  for (auto next = backlogs_.begin(); next != backlogs_.end();) {
    const auto entry = next++;
    if (entry->second.due > RealTime::clock::now()) continue;
    const auto socket = NetlinkSocket::find(entry->second.process, entry->second.number, discard_);
    if (socket && socket->cookie() == entry->first) {
      flush(*socket);
    } else {
      drop(entry->first);
    }
  }
  set_timer();
}

void Backlogs::drop(std::uint64_t cookie) {
  backlogs_.erase(cookie);
  overruns_.push_back(cookie);
  if (overruns_.size() > kMaxOverruns) overruns_.pop_front();
}

void Backlogs::enforce_bounds() {
  std::size_t bytes = 0;
  for (const auto& entry : backlogs_) bytes += entry.second.bytes;
  // One dump may be as large as the host makes it.
  while (backlogs_.size() > kMaxBacklogs || (backlogs_.size() > 1 && bytes > kMaxBacklogBytes)) {
    const auto stalest = std::min_element(
        backlogs_.begin(), backlogs_.end(),
        [](const auto& a, const auto& b) { return a.second.progressed < b.second.progressed; });
    bytes -= stalest->second.bytes;
    drop(stalest->first);
  }
}

void Backlogs::set_timer() {
  const RealTime now = RealTime::clock::now();
  Duration wait = kLongestFlushWait;
  for (const auto& entry : backlogs_)
    wait = std::clamp(Duration(entry.second.due - now), kShortestFlushWait, wait);
  const itimerspec again{
      .it_value = {0, backlogs_.empty() ? 0 : std::chrono::nanoseconds(wait).count()}};
  timerfd_settime(timer_.get(), 0, &again, nullptr);
}

}  // namespace hcafs::mount
