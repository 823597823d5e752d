#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "hw/os/descriptor.h"
#include "mount/fuse/inode_table.h"

struct fuse_session;

namespace hcafs::mount {

// Sends FUSE_NOTIFY_INVAL_ENTRY and FUSE_NOTIFY_INVAL_INODE. A notification can block behind a
// request that is yet to be served, so a separate thread sends them. It holds no lock while it
// sends.
class Invalidator {
 public:
  struct Batch {
    std::vector<Stale> stale;
    // Runs afterwards, on a thread that has no descriptors. It may be empty. Of several batches in
    // a row, only the last one's may run.
    std::function<void()> follow_up;
  };

  explicit Invalidator(fuse_session* session);
  ~Invalidator();
  Invalidator(const Invalidator&) = delete;
  Invalidator& operator=(const Invalidator&) = delete;

  // Starts the threads. Call it before any client runs, since clients may use up RLIMIT_NPROC.
  Status start();
  void send(Batch batch);
  // Returns a flush marker. has_passed() accepts it once every batch sent so far is done.
  [[nodiscard]] std::uint64_t marker() const { return sent_; }
  [[nodiscard]] bool has_passed(std::uint64_t marker) const { return done_ >= marker; }
  // An eventfd that is readable after each batch.
  [[nodiscard]] int progress() const { return progress_.get(); }

 private:
  // A thread, and the batches that wait for it.
  class Stage {
   public:
    using Work = std::function<void(std::deque<Batch>)>;

    void start(std::function<void()> prepare, Work work);
    void post(Batch batch);
    void stop();

   private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Batch> batches_;
    bool stopping_ = false;
    std::thread thread_;
  };

  void unshare_descriptors() const;
  void notify(std::deque<Batch> batches);
  void follow_up(const std::deque<Batch>& batches);

  fuse_session* session_;
  Descriptor progress_;
  // A clone of the session's /dev/fuse descriptor, from FUSE_DEV_IOC_CLONE.
  Descriptor channel_;
  std::uint64_t sent_ = 0;
  std::atomic<std::uint64_t> done_ = 0;
  Stage notifier_;
  Stage follower_;
};

}  // namespace hcafs::mount
