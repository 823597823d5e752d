#pragma once

#include "fs/verbs/data_path.h"

namespace hcafs::fs {

// Offers the file that stands for one open of /dev/infiniband/rdma_cm. Only the process that has
// `memory` can use it, as in the kernel. `other_user` is as in Call.
Result<std::shared_ptr<const PrivateFiles::Offer>> offer_cm_channel(
    DataPath& data_path, hw::Host& host, const hw::verbs::MemoryPtr& memory,
    std::optional<uid_t> other_user);

}  // namespace hcafs::fs
