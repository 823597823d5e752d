#pragma once

#include <cstdint>

#include "fs/abi/client.h"
#include "hw/host/netdev.h"

namespace hcafs::fs {

// One SIOCETHTOOL, whose command lies at `address`. It answers queries, and may park.
Status answer_ethtool(hw::Netdev& netdev, Client& client, std::uint64_t address);

// The answer to a datagram of generic netlink that looks up the family "ethtool"; else nothing.
// Without that family, clients use SIOCETHTOOL, which names its interface.
std::vector<std::string> refuse_ethtool_family(std::string_view datagram, std::uint32_t port_id);

}  // namespace hcafs::fs
