#pragma once

#include <map>

#include "hw/fabric/fabric.h"
#include "hw/host/host.h"

namespace hcafs::test {

// What one surface says of a port, by the name of the sysfs file that should say the same. `rate`
// is the number of lanes. The bytes are decoded here, by the specifications, and not by the code
// under test.
using PortFacts = std::map<std::string, std::uint64_t>;

PortFacts ask_by_mad(hw::Fabric& fabric, const hw::DevicePort& port);
// What the port `from` learns of the port at `lid`. It is empty if no MAD gets there.
PortFacts ask_peer_by_mad(hw::Fabric& fabric, const hw::DevicePort& from, hw::Lid lid);
// PortXmitData of one port of the switch at `lid`.
std::uint64_t words_sent_by(hw::Fabric& fabric, const hw::DevicePort& from, hw::Lid lid,
                            hw::PortNumber port);
PortFacts ask_by_verbs(const hw::DevicePort& port);
PortFacts ask_by_netlink(hw::Host& host, const hw::DevicePort& port);
// These two name the files of /sys/class/net/NAME.
PortFacts ask_by_route_netlink(hw::Netdev& netdev);
PortFacts ask_by_ethtool(hw::Netdev& netdev);

}  // namespace hcafs::test
