#pragma once

#include <rdma/ib_user_mad.h>

#include <memory>

#include "fs/vfs/node.h"
#include "hw/fabric/fabric.h"

namespace hcafs::fs {

constexpr unsigned kUmadIoctls[] = {IB_USER_MAD_REGISTER_AGENT, IB_USER_MAD_UNREGISTER_AGENT,
                                    IB_USER_MAD_ENABLE_PKEY, IB_USER_MAD_REGISTER_AGENT2};

// One open of a umadN node, with the manners of drivers/infiniband/core/user_mad.c.
std::unique_ptr<OpenFile> open_umad(hw::Fabric& fabric, hw::DevicePort port);

}  // namespace hcafs::fs
