#pragma once

#include "fs/sysfs/kobject.h"
#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// What class/net/NAME points to, as net/core/net-sysfs.c and IPoIB make it.
DirectoryPtr netdev_directory(const hw::NetdevPtr& netdev);

Kobject kobject_of(const hw::Netdev& netdev);

}  // namespace hcafs::fs
