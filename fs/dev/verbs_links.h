#pragma once

#include "fs/vfs/node.h"
#include "hw/host/host.h"

namespace hcafs::fs {

// by-ibdev and by-path, which systemd's 60-infiniband.rules adds to /dev/infiniband.
DirectoryPtr verbs_links(hw::Host& host);

}  // namespace hcafs::fs
