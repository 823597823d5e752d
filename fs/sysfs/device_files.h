#pragma once

#include "fs/sysfs/kobject.h"
#include "fs/vfs/node.h"
#include "hw/host/device.h"

namespace hcafs::fs {

// What class/infiniband/NAME points to, as drivers/infiniband/core/sysfs.c makes it.
DirectoryPtr device_directory(const hw::DevicePtr& device);

Kobject kobject_of(const hw::Device& device);

}  // namespace hcafs::fs
