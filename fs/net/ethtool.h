#pragma once

#include <cstdint>

#include "fs/abi/client.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {

// One SIOCETHTOOL, whose command lies at `address`. It answers queries, and may park.
Status answer_ethtool(hw::Netdev& netdev, Client& client, std::uint64_t address);

}  // namespace hcafs::fs
