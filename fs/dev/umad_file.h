#pragma once

#include <memory>

#include "fs/vfs/node.h"
#include "hw/fabric/fabric.h"

namespace hcafs::fs {

// One open of a umadN node, with the manners of drivers/infiniband/core/user_mad.c.
std::unique_ptr<OpenFile> open_umad(hw::Fabric& fabric, hw::DevicePort port);

}  // namespace hcafs::fs
