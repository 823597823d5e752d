#pragma once

#include <rdma/ib_user_ioctl_verbs.h>

#include <cstdint>
#include <vector>

#include "hw/host/device.h"

namespace hcafs::fs {

// As rdma_get_gid_attr: EINVAL outside the tables, and ENODATA for an empty slot.
Result<ib_uverbs_gid_entry> query_gid_entry(const hw::DevicePtr& device, std::uint64_t port,
                                            std::uint64_t slot);
// As rdma_query_gid_table: the filled slots of all ports, or EINVAL if there are more than `room`.
Result<std::vector<ib_uverbs_gid_entry>> query_gid_table(const hw::DevicePtr& device,
                                                         std::size_t room);

}  // namespace hcafs::fs
