#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// The nodes that drivers have right under /dev, such as hfi1_0.
DirectoryPtr driver_nodes(hw::Host& host);

}  // namespace hcafs::fs
