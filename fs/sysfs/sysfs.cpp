#include "fs/sysfs/sysfs.h"

#include "fs/sysfs/buses.h"
#include "fs/sysfs/classes.h"
#include "fs/sysfs/device_tree.h"
#include "fs/sysfs/modules.h"
#include "fs/vfs/builders.h"

namespace hcafs::fs {

DirectoryPtr sys_directory(hw::Host& host) {
  return directory_of({{"class", class_directory(host)},
                       {"devices", devices_directory(host)},
                       {"bus", bus_directory(host)},
                       {"module", module_directory(host)},
                       {"dev", device_number_directory(host)}});
}

}  // namespace hcafs::fs
