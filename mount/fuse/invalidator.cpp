#include "mount/fuse/invalidator.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "mount/fuse/reply.h"

namespace hcafs::mount {

namespace {

Descriptor clone_of(int connection) {
  Descriptor clone(open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (ioctl(clone.get(), FUSE_DEV_IOC_CLONE, &connection) != 0) clone.close();
  return clone;
}

// Gives the calling thread a private descriptor table, and closes all but stdio and `kept`, which
// must be sorted. Raw system calls keep sanitizers from mistaking that table for the process's.
bool keep_only(std::initializer_list<int> kept) {
  if (unshare(CLONE_FILES) != 0) return false;
  unsigned first = STDERR_FILENO + 1;
  for (const int descriptor : kept) {
    syscall(SYS_close_range, first, descriptor - 1, 0);
    first = static_cast<unsigned>(descriptor) + 1;
  }
  syscall(SYS_close_range, first, ~0U, 0);
  return true;
}

}  // namespace

Invalidator::Invalidator(fuse_session* session)
    : session_(session),
      progress_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      channel_(clone_of(fuse_session_fd(session))) {}

// A thread in uninterruptible sleep cannot be killed, and keeps its descriptors open. If it held
// the server's /dev/fuse descriptor, the request that blocks it would never be aborted after the
// daemon is killed. So this thread holds only a clone.
void Invalidator::unshare_descriptors() const {
  const int serving = fuse_session_fd(session_);
  if (!channel_ || unshare(CLONE_FILES) != 0) return;
  syscall(SYS_dup3, channel_.get(), serving, O_CLOEXEC);
  keep_only({std::min(serving, progress()), std::max(serving, progress())});
}

Invalidator::~Invalidator() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Invalidator::send(Batch batch) {
  if (batch.stale.empty() && !batch.follow_up) return;
  if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
  {
    const std::lock_guard lock(mutex_);
    batches_.push_back(std::move(batch));
  }
  ++sent_;
  changed_.notify_one();
}

void Invalidator::work() {
  unshare_descriptors();
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || !batches_.empty(); });
    if (stopping_) return;
    const Batch batch = std::move(batches_.front());
    batches_.pop_front();
    lock.unlock();
    // A failure only means that the kernel had dropped it already, or that the mount is gone.
    for (const Stale& stale : batch.stale) {
      if (stale.name.empty()) {
        fuse_lowlevel_notify_inval_inode(session_, stale.inode, -1, 0);
      } else {
        fuse_lowlevel_notify_inval_entry(session_, stale.inode, stale.name.c_str(),
                                         stale.name.size());
      }
    }
    if (batch.follow_up) {
      std::thread([&] {
        keep_only({});
        batch.follow_up();
      }).join();
    }
    ++done_;
    eventfd_write(progress_.get(), 1);
  }
}

}  // namespace hcafs::mount
