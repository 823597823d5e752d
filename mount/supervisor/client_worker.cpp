#include "mount/supervisor/client_worker.h"

#include <fcntl.h>

#include <thread>

#include "hw/base/exceptions.h"

namespace hcafs::mount {

Result<std::shared_ptr<ClientWorker>> ClientWorker::start(std::unique_ptr<fs::Quota::Share> share) {
  auto worker = std::make_shared<ClientWorker>();
  worker->queue_->share = std::move(share);
  try {
    std::thread([queue = worker->queue_] { queue->work(); }).detach();
  } catch (const std::system_error& error) {
    return system_failure("cannot start a thread", error.code().value());
  }
  return worker;
}

ClientWorker::~ClientWorker() {
  const std::lock_guard lock(queue_->mutex);
  queue_->closed = true;
  queue_->changed.notify_one();
}

Status ClientWorker::keep_listener(const Descriptor& listener) {
  queue_->listener = Descriptor(fcntl(listener.get(), F_DUPFD_CLOEXEC, 0));
  return queue_->listener ? Status() : system_failure("cannot copy the listener");
}

void ClientWorker::post(std::function<void()> job) {
  {
    const std::lock_guard lock(queue_->mutex);
    queue_->jobs.push_back(std::move(job));
  }
  queue_->changed.notify_one();
}

void ClientWorker::discard(Descriptor file) {
  if (file) post([kept = std::make_shared<Descriptor>(std::move(file))] { kept->close(); });
}

bool ClientWorker::is_swamped() const {
  constexpr std::size_t kMostJobs = 256;
  const std::lock_guard lock(queue_->mutex);
  return queue_->jobs.size() >= kMostJobs;
}

void ClientWorker::Queue::work() {
  while (true) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return closed || !jobs.empty(); });
    if (jobs.empty()) return;
    const std::function<void()> job = std::move(jobs.front());
    jobs.pop_front();
    lock.unlock();
    static_cast<void>(contain_exceptions("work on a client", job));
  }
}

}  // namespace hcafs::mount
