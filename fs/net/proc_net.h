#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// The files of /proc/net that list interfaces: the reader's own lines, and then ours.
DirectoryPtr proc_net_directory(hw::Host& host);

}  // namespace hcafs::fs
