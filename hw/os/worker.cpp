#include "hw/os/worker.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "hw/util/exceptions.h"

namespace hcafs {

struct Worker::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;
  bool closed = false;

  void work() {
    while (true) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return closed || !jobs.empty(); });
      if (jobs.empty()) return;
      const std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      static_cast<void>(contain_exceptions("a worker's job", job));
    }
  }
};

Result<std::unique_ptr<Worker>> Worker::start(std::shared_ptr<void> kept) {
  auto worker = std::make_unique<Worker>();
  try {
    std::thread([queue = worker->queue_, held = std::move(kept)] { queue->work(); }).detach();
  } catch (const std::system_error& error) {
    return system_failure("cannot start a thread", error.code().value());
  }
  return worker;
}

Worker::Worker() : queue_(std::make_shared<Queue>()) {}

Worker::~Worker() {
  const std::lock_guard lock(queue_->mutex);
  queue_->closed = true;
  queue_->changed.notify_one();
}

void Worker::post(std::function<void()> job) {
  {
    const std::lock_guard lock(queue_->mutex);
    queue_->jobs.push_back(std::move(job));
  }
  queue_->changed.notify_one();
}

std::size_t Worker::waiting_jobs() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->jobs.size();
}

}  // namespace hcafs
