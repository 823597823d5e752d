#pragma once

#include "fs/sysfs/kobject.h"
#include "fs/vfs/node.h"
#include "hw/host/pci_function.h"

namespace hcafs::fs {

// What class/hwmon/hwmonN points to.
DirectoryPtr sensor_directory(const hw::SensorsPtr& sensors);

Kobject kobject_of(const hw::Sensors& sensors);

}  // namespace hcafs::fs
