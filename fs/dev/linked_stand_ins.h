#pragma once

#include <map>

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// Stand-ins for namespaces that are not the daemon's, where it mounts nothing. There each uverbsN
// is a link to /dev/zero. That loses which node was opened, so each lookup of such a link notes it
// for the thread that made it, and the supervisor asks when that thread's first verb comes.
class LinkedStandIns {
 public:
  explicit LinkedStandIns(hw::Host& host) : host_(host) {}

  // `nodes` is dev/infiniband, and so is the result.
  [[nodiscard]] DirectoryPtr laid_over(const DirectoryPtr& nodes);
  // The device whose link the thread followed last; null if there is none, or it has gone.
  [[nodiscard]] hw::DevicePtr last_followed_by(pid_t thread) const;

 private:
  void note(pid_t thread, std::uint32_t device_index);

  hw::Host& host_;
  // The index of the device that each thread looked up last. Nothing says when a thread ends, so
  // the records age in two generations.
  std::map<pid_t, std::uint32_t> recent_;
  std::map<pid_t, std::uint32_t> older_;
};

}  // namespace hcafs::fs
