#pragma once

#include "fs/vfs/node.h"
#include "hw/fabric/fabric.h"

namespace hcafs::fs {

// dev/infiniband. FUSE cannot serve a device node, so each is a regular file.
DirectoryPtr infiniband_nodes(hw::Host& host, hw::Fabric& fabric);

}  // namespace hcafs::fs
