#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// The mount's dev directory.
DirectoryPtr dev_directory(hw::Host& host);

}  // namespace hcafs::fs
