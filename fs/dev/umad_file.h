#pragma once

#include <memory>

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// One open of a umadN node, with the manners of drivers/infiniband/core/user_mad.c.
std::unique_ptr<OpenFile> open_umad(hw::Host& host, hw::DevicePort port);

}  // namespace hcafs::fs
