#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "fs/vfs/quota.h"
#include "hw/base/descriptor.h"

namespace hcafs::mount {

// A thread for the work on one listener's clients that those clients can make wait for ever:
// touching their memory, which may be mapped from their own FUSE mount or under userfaultfd, and
// giving them descriptors. A client that does so stalls only itself.
class ClientWorker {
 public:
  // The thread keeps `share` until it ends, which may be long after this object has gone.
  static Result<std::shared_ptr<ClientWorker>> start(std::unique_ptr<fs::Quota::Share> share);

  ClientWorker() = default;
  // The jobs that are left still run.
  ~ClientWorker();
  ClientWorker(const ClientWorker&) = delete;
  ClientWorker& operator=(const ClientWorker&) = delete;

  // A job must touch nothing of the model.
  void post(std::function<void()> job);
  // Closes a copy of a client's file, which may wait for whoever serves that file.
  void discard(Descriptor file);
  [[nodiscard]] bool is_swamped() const;
  // Keeps a copy of the listener open for the jobs.
  Status keep_listener(const Descriptor& listener);
  [[nodiscard]] int listener() const { return queue_->listener.get(); }

 private:
  struct Queue {
    Descriptor listener;
    std::unique_ptr<fs::Quota::Share> share;
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> jobs;
    bool closed = false;

    void work();
  };

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace hcafs::mount
