#include "mount/fuse/invalidator.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <latch>

#include "hw/os/process.h"
#include "hw/util/exceptions.h"
#include "mount/fuse/reply.h"

namespace hcafs::mount {

namespace {

Descriptor clone_of(int connection) {
  Descriptor clone(open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (ioctl(clone.get(), FUSE_DEV_IOC_CLONE, &connection) != 0) clone.close();
  return clone;
}

// Gives the calling thread a private descriptor table, and closes all but `kept`, which
// must be sorted. Raw system calls keep sanitizers from mistaking that table for the process's.
void keep_only(std::initializer_list<int> kept) {
  if (unshare(CLONE_FILES) != 0) return;
  // A copy of the user's pipe here would keep its reader waiting after the process has let go of
  // it.
  const long nothing = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  for (int number = 0; number <= STDERR_FILENO; ++number) syscall(SYS_dup3, nothing, number, 0);
  close_all_but(kept, STDERR_FILENO + 1);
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

void Invalidator::Stage::start(std::function<void()> prepare, Work work) {
  thread_ = std::thread([this, prepare = std::move(prepare), work = std::move(work)] {
    prepare();
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopping_ || !batches_.empty(); });
      if (stopping_) return;
      std::deque<Batch> taken = std::exchange(batches_, {});
      lock.unlock();
      work(std::move(taken));
    }
  });
}

void Invalidator::Stage::post(Batch batch) {
  {
    const std::lock_guard lock(mutex_);
    batches_.push_back(std::move(batch));
  }
  changed_.notify_one();
}

void Invalidator::Stage::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Invalidator::~Invalidator() {
  notifier_.stop();
  follower_.stop();
}

Status Invalidator::start() {
  // Each thread copies the table of descriptors as it starts, and until it has closed its copies,
  // closing one here would not end it.
  const auto prepared = std::make_shared<std::latch>(2);
  try {
    notifier_.start(
        [this, prepared] {
          unshare_descriptors();
          prepared->count_down();
        },
        [this](std::deque<Batch> batches) { notify(std::move(batches)); });
    follower_.start(
        [this, prepared] {
          keep_only({progress()});
          prepared->count_down();
        },
        [this](const std::deque<Batch>& batches) { follow_up(batches); });
  } catch (const std::system_error& error) {
    return system_failure("cannot start a thread (see ulimit -u)", error.code().value());
  }
  prepared->wait();
  return {};
}

void Invalidator::send(Batch batch) {
  if (batch.stale.empty() && !batch.follow_up) return;
  ++sent_;
  notifier_.post(std::move(batch));
}

void Invalidator::notify(std::deque<Batch> batches) {
  for (Batch& batch : batches) {
    // A failure only means that the kernel had dropped it already, or that the mount is gone.
    for (const Stale& stale : std::exchange(batch.stale, {})) {
      if (stale.name.empty()) {
        fuse_lowlevel_notify_inval_inode(session_, stale.inode, stale.has_pages ? 0 : -1, 0);
      } else {
        fuse_lowlevel_notify_inval_entry(session_, stale.inode, stale.name.c_str(),
                                         stale.name.size());
      }
    }
    follower_.post(std::move(batch));
  }
}

void Invalidator::follow_up(const std::deque<Batch>& batches) {
  const auto last = std::find_if(batches.rbegin(), batches.rend(),
                                 [](const Batch& batch) { return batch.follow_up != nullptr; });
  if (last != batches.rend())
    static_cast<void>(contain_exceptions("following a change", last->follow_up));
  done_ += batches.size();
  eventfd_write(progress_.get(), 1);
}

}  // namespace hcafs::mount
