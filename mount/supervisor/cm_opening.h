#pragma once

#include "fs/verbs/data_path.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// Gives librdmacm a channel, with no trap on open, fstat or write.
//
// The library takes only a character device, which FUSE cannot serve. So it closes our rdma_cm
// again, and looks in /dev/char for the device number that netlink has told it. That is the number
// of /dev/full. On that path it makes three calls that the filter can pick out:
//
// 1. inotify_add_watch on /dev/char/, which shows that the caller is rdma-core.
// 2. timerfd_create, for which it gets kTimerOfCmOpening. It does not wait on the timer, because
//    its open of /dev/full succeeds at once.
// 3. close of that timer. The supervisor then puts the channel's file in the place of /dev/full.
class CmOpenings {
 public:
  CmOpenings(hw::Host& host, fs::DataPath& data_path, bool has_fuse)
      : host_(host), data_path_(data_path), has_fuse_(has_fuse) {}

  // It may park.
  Result<std::int64_t> answer(TrappedCall& call);

 private:
  struct Progress {
    pid_t thread = 0;
    RealTime deadline;
    // The descriptors of /dev/full that the process had before.
    std::set<int> earlier;
    // /dev/char exists for as long as this is kept.
    std::shared_ptr<void> presence;
  };

  Result<std::int64_t> begin(TrappedCall& call, pid_t process);
  Status finish(TrappedCall& call, const Progress& progress);

  hw::Host& host_;
  fs::DataPath& data_path_;
  bool has_fuse_;
  // By process. Its threads take turns, so that none gets another's descriptor.
  std::map<pid_t, Progress> under_way_;
};

}  // namespace hcafs::mount
