#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "hw/host/spec.h"
#include "hw/util/bytes.h"

namespace hcafs::hw {

// What management datagrams, verbs and netlink all say in the same way.

// IB_VL_VL0_3, IB_MTU_4096, and the usual SubnetTimeOut.
constexpr std::uint8_t kVirtualLaneCode = 3;
constexpr std::uint8_t kLargestMtuCode = 5;
constexpr std::uint8_t kSubnetTimeout = 18;

// IB_PORT_SM, of a port's cap_mask.
constexpr std::uint32_t kRunsSubnetManager = 0x2;

// What iboe_get_mtu takes off a netdev's MTU.
constexpr std::uint32_t kRoceHeaderBytes = 96;

// The largest enum ib_mtu that fits a netdev's MTU beside the headers, or else the least.
std::uint8_t mtu_code(std::uint32_t netdev_mtu, std::uint32_t header_bytes);
// enum ib_port_width.
std::uint8_t width_code(Rate rate);
// The kernel's ib_port_capability_mask2_bits, for a port that runs at `rate` and can run at `best`.
std::uint16_t cap_mask2(std::uint32_t cap_mask, Rate rate, Rate best);

// The vendor's IEEE number, which need not be the one in its GUIDs.
std::uint32_t vendor_oui(const DeviceSpec& spec);

}  // namespace hcafs::hw
