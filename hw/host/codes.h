#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "hw/base/bytes.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

// What management datagrams, verbs and netlink all say in the same way.

// IB_VL_VL0_3, IB_MTU_4096, and the usual SubnetTimeOut.
constexpr std::uint8_t kVirtualLaneCode = 3;
constexpr std::uint8_t kLargestMtuCode = 5;
constexpr std::uint8_t kSubnetTimeout = 18;

// enum ib_port_width.
std::uint8_t width_code(Rate rate);
// The vendor's IEEE number, which need not be the one in its GUIDs.
std::uint32_t vendor_oui(const DeviceSpec& spec);
// The kernel's IB_DEVICE bits.
std::uint64_t device_capabilities(const DeviceSpec& spec);
}  // namespace hcafs::hw
