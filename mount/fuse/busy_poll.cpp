#include "mount/fuse/busy_poll.h"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <array>

#include "hw/util/text.h"

namespace hcafs::mount {

void BusyPoll::note_request() {
  constexpr int kMostConfidence = 4;
  if (span_ == Duration::zero()) return;
  const RealTime now = RealTime::clock::now();
  if (now >= next_sample_) {
    if (!load_) load_ = Descriptor(open("/proc/loadavg", O_RDONLY | O_CLOEXEC));
    confidence_ =
        std::clamp(confidence_ + (has_free_core() ? 1 : -2), -kMostConfidence, kMostConfidence);
    next_sample_ = now + std::chrono::milliseconds(1);
  }
  until_ = confidence_ > 0 ? std::optional(now + span_) : std::nullopt;
}

// The fourth column of /proc/loadavg counts runnable threads, including this one and perhaps its
// client.
bool BusyPoll::has_free_core() const {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0 || CPU_COUNT(&allowed) < 2) return false;
  std::array<char, 128> text{};
  if (pread(load_.get(), text.data(), text.size() - 1, 0) <= 0) return false;
  const std::vector<std::string> columns = split(text.data(), ' ');
  const auto running =
      columns.size() > 3 ? parse_digits(split(columns[3], '/').front()) : std::nullopt;
  return running && *running <= static_cast<unsigned>(CPU_COUNT(&allowed));
}

}  // namespace hcafs::mount
