#pragma once

#include <linux/if_link.h>

#include "hw/host/netdev.h"

namespace hcafs::fs {

// The netdev's statistics directory, as dev_get_stats gives it.
rtnl_link_stats64 link_stats(hw::Netdev& netdev);

}  // namespace hcafs::fs
