#pragma once

#include <sys/eventfd.h>

#include <functional>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/util/guarded.h"

namespace hcafs {

// Takes jobs from any thread to the thread that owns the model.
class Mailbox {
 public:
  // It is readable while jobs wait. It is -1 if the process had no descriptor left.
  [[nodiscard]] int descriptor() const { return signal_.get(); }

  void post(std::function<void()> job) {
    jobs_.with([&](Jobs& jobs) { jobs.push_back(std::move(job)); });
    eventfd_write(signal_.get(), 1);
  }

  void deliver() {
    eventfd_t count = 0;
    eventfd_read(signal_.get(), &count);
    for (const auto& job : jobs_.with([](Jobs& jobs) { return std::exchange(jobs, {}); })) job();
  }

 private:
  using Jobs = std::vector<std::function<void()>>;

  Descriptor signal_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  Guarded<Jobs> jobs_;
};

}  // namespace hcafs
