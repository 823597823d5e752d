#pragma once

namespace hcafs::tools {

// Warns if this kernel has RDMA netlink or would load it. In a container without a supervisor,
// libibverbs would then trust the kernel's empty device list and ignore sysfs.
void warn_of_kernel_netlink();

}  // namespace hcafs::tools
