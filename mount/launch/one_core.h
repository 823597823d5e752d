#pragma once

#include <sched.h>
#include <sys/types.h>

namespace hcafs::mount {

// Keeps the calling thread and another on one core, for as long as it lives. They take turns
// hundreds of times in a graft, and waking another core for each turn costs more than the work.
class OneCore {
 public:
  explicit OneCore(pid_t other) : other_(other) {
    cpu_set_t here{};
    const int core = sched_getcpu();
    is_pinned_ = core >= 0 && sched_getaffinity(0, sizeof(allowed_), &allowed_) == 0;
    if (!is_pinned_) return;
    CPU_SET(static_cast<unsigned>(core), &here);
    allow(here);
  }
  ~OneCore() {
    if (is_pinned_) allow(allowed_);
  }
  OneCore(const OneCore&) = delete;
  OneCore& operator=(const OneCore&) = delete;

 private:
  void allow(const cpu_set_t& cores) const {
    for (const pid_t thread : {0, other_}) sched_setaffinity(thread, sizeof(cores), &cores);
  }

  pid_t other_;
  // The same for both.
  cpu_set_t allowed_{};
  bool is_pinned_ = false;
};

}  // namespace hcafs::mount
