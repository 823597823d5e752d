#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// A directory for each adapter, by PCI address, with the state that real sysfs does not show.
DirectoryPtr debug_directories(hw::Host& host);

// A directory for each netdev, with the counters of `ethtool -S`, so that `counter` can reach them.
DirectoryPtr ethtool_directories(hw::Host& host);

}  // namespace hcafs::fs
