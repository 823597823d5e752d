#include "mount/supervisor/handover.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include <thread>

#include "fs/vfs/quota.h"
#include "hw/os/process.h"
#include "mount/graft/graft.h"

namespace hcafs::mount {
namespace {

// The work of a thread that opens one file. The model's thread cannot, since it must answer the
// open. The thread has a table of descriptors of its own: if it held the server's /dev/fuse while
// it waits, a killed daemon would never end. Raw system calls keep sanitizers from mistaking that
// table for the process's.
struct Opening {
  static constexpr int kUnderWay = -1;

  Caller caller;
  std::string path;
  std::shared_ptr<std::atomic<bool>> was_opened;
  int number = 0;
  int wake = -1;
  fs::Quota::Share share;
  // An errno, or 0.
  std::atomic<int> outcome = kUnderWay;

  void run() {
    if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) != 0) {
      outcome = errno;
      return;
    }
    const long daemon = syscall(SYS_pidfd_open, getpid(), 0);
    const long signal = syscall(SYS_pidfd_getfd, daemon, wake, 0);
    const int code = open_and_install(syscall(SYS_pidfd_getfd, daemon, caller.listener, 0));
    // The program must hold the only references by the time that its call returns.
    syscall(SYS_close_range, signal + 1, ~0U, 0);
    outcome = code;
    const std::uint64_t one = 1;
    syscall(SYS_write, signal, &one, sizeof(one));
  }

  [[nodiscard]] int open_and_install(long listener) const {
    // The program decides what its own root holds. So nothing is opened until it is known to be a
    // FUSE file, and nothing is handed over unless our own server has seen the open.
    const long place = syscall(SYS_openat, AT_FDCWD, path.c_str(), O_PATH | O_NOFOLLOW);
    struct statfs where {};
    if (place < 0 || syscall(SYS_fstatfs, place, &where) != 0) return errno;
    if (where.f_type != FUSE_SUPER_MAGIC) return ENOENT;
    const long file = syscall(SYS_openat, AT_FDCWD,
                              fmt::format("/proc/thread-self/fd/{}", place).c_str(), O_RDWR);
    if (file < 0) return errno;
    if (!*was_opened) return ENOENT;
    const seccomp_notif_addfd request{caller.notification.id, SECCOMP_ADDFD_FLAG_SETFD,
                                      static_cast<std::uint32_t>(file),
                                      static_cast<std::uint32_t>(number), O_CLOEXEC};
    return syscall(SYS_ioctl, listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request) >= 0 ? 0 : errno;
  }
};

}  // namespace

Status hand_over_file(TrappedCall& call, const fs::PrivateFiles::Offer& offer, int number,
                      int wake) {
  auto& opening = call.call.memory<std::shared_ptr<Opening>>();
  if (!opening) {
    static const auto threads = std::make_shared<fs::Quota>(256, 512);
    const auto begun = std::make_shared<Opening>();
    begun->share.open(threads, call.other_user());
    if (!begun->share.set(1)) return failure(ENOMEM, "too many of this user's opens are under way");
    begun->caller = call.caller();
    begun->path = fmt::format("/proc/{}/root{}/{}/{}", call.thread(), kGraftedMount,
                              fs::kPrivateName, offer.name);
    begun->was_opened = offer.was_opened;
    begun->number = number;
    begun->wake = wake;
    try {
      std::thread([begun] { begun->run(); }).detach();
    } catch (const std::system_error& error) {
      return system_failure("cannot start a thread", error.code().value());
    }
    opening = begun;
  }
  const int outcome = opening->outcome;
  if (outcome == Opening::kUnderWay)
    return call.call.park(RealTime::clock::now() + kSignalCheckPeriod);
  return outcome == 0 ? Status() : system_failure(opening->path, outcome);
}

}  // namespace hcafs::mount
