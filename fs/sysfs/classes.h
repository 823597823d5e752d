#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// sys/class
DirectoryPtr class_directory(hw::Host& host);
// sys/dev
DirectoryPtr device_number_directory(hw::Host& host);
// The directories `infiniband`, `net` and so on that hold an adapter's class devices. With a null
// holder, they are the directories of devices/virtual.
DirectoryPtr class_devices_under(hw::Host& host, const hw::AdapterPtr& holder);

}  // namespace hcafs::fs
