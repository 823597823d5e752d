#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// sys/bus
DirectoryPtr bus_directory(hw::Host& host);

}  // namespace hcafs::fs
