#pragma once

#include <functional>
#include <memory>

#include "fs/vfs/quota.h"
#include "hw/os/descriptor.h"
#include "hw/os/worker.h"

namespace hcafs::mount {

// A thread for the work on one listener's clients that those clients can make wait for ever:
// touching their memory, which may be mapped from their own FUSE mount or under userfaultfd, and
// giving them descriptors. A client that does so stalls only itself.
class ClientWorker {
 public:
  // The thread keeps `share` until it ends, which may be long after this object has gone.
  static Result<std::shared_ptr<ClientWorker>> start(std::unique_ptr<fs::Quota::Share> share);

  // A job must touch nothing of the model.
  void post(std::function<void()> job) { worker_->post(std::move(job)); }
  // Closes a copy of a client's file, which may wait for whoever serves that file.
  void discard(Descriptor file);
  [[nodiscard]] bool is_swamped() const;
  // Keeps a copy of the listener open for the jobs.
  Status keep_listener(const Descriptor& listener);
  [[nodiscard]] int listener() const { return kept_->listener.get(); }

 private:
  struct Kept {
    Descriptor listener;
    std::unique_ptr<fs::Quota::Share> share;
  };

  std::shared_ptr<Kept> kept_ = std::make_shared<Kept>();
  std::unique_ptr<Worker> worker_;
};

}  // namespace hcafs::mount
