#pragma once

#include <functional>
#include <memory>

#include "hw/util/result.h"

namespace hcafs {

// A thread for jobs that may never return, so nothing waits for it.
class Worker {
 public:
  // The thread holds `kept` until it ends, which may be long after the Worker has gone.
  static Result<std::unique_ptr<Worker>> start(std::shared_ptr<void> kept = nullptr);

  Worker();
  // Jobs that are already queued still run after the Worker is destroyed.
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void post(std::function<void()> job);
  [[nodiscard]] std::size_t waiting_jobs() const;

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace hcafs
