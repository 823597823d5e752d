#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// What the bonding driver adds to the directory of a bond, or of one of its legs.
DirectoryPtr bonding_files(const hw::NetdevPtr& netdev);
// These directories provide class/net/bonding_masters and /proc/net/bonding. They are empty while
// the host has no bond.
DirectoryPtr bonding_masters(hw::Host& host);
DirectoryPtr proc_bonding(hw::Host& host);

}  // namespace hcafs::fs
