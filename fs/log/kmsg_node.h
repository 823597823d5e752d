#pragma once

#include "fs/log/kernel_log.h"
#include "fs/vfs/node.h"

namespace hcafs::fs {

// dev/kmsg, with the manners of the kernel's devkmsg_ functions.
NodePtr kmsg_node(KernelLog& log);

}  // namespace hcafs::fs
