#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fs/sysfs/kobject.h"
#include "fs/vfs/node.h"
#include "hw/host/char_device.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// What the class link of a node of /dev/infiniband points to.
DirectoryPtr char_device_directory(const hw::CharDevice& node);
Kobject kobject_of(const hw::CharDevice& node);

constexpr std::string_view kRdmaCmPath = "devices/virtual/misc/rdma_cm";
DirectoryPtr rdma_cm_directory(hw::Host& host);

}  // namespace hcafs::fs
