#pragma once

namespace hcafs::tools {

// For the ways into a container that bring no supervisor: warns if this kernel has RDMA netlink, or
// would load it. libibverbs believes its empty answer over sysfs.
void warn_of_kernel_netlink();

}  // namespace hcafs::tools
