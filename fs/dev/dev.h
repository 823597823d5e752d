#pragma once

#include "fs/dev/linked_stand_ins.h"
#include "fs/vfs/node.h"
#include "hw/fabric/fabric.h"

namespace hcafs::fs {

// The mount's dev directory; with `links`, as a view with linked stand-ins has it.
DirectoryPtr dev_directory(hw::Host& host, hw::Fabric& fabric, LinkedStandIns* links);

}  // namespace hcafs::fs
