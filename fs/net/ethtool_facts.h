#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "hw/host/netdev.h"

namespace hcafs::fs {

// What ethtool's ioctl and its netlink family both say of a netdev.

// An ETHTOOL_LINK_MODE_*, and the kernel's name for it.
struct LinkMode {
  std::uint32_t bit;
  std::string_view name;
};

// The modes up to the speed that the topology states. IPoIB and bonds have none.
std::vector<LinkMode> supported_modes(const hw::Netdev& netdev);

constexpr std::size_t kModeWords = 4;
using ModeMask = std::array<std::uint32_t, kModeWords>;
ModeMask mask_of(const std::vector<LinkMode>& modes);

struct LinkSettings {
  std::uint32_t speed;
  std::uint8_t duplex;
  std::uint8_t port;
  std::uint8_t autoneg;

  explicit LinkSettings(const hw::Netdev& netdev);
};

// Fails if the netdev has no flow control. Where it has, flow control goes by priority, so it is
// off for the link as a whole.
Status check_flow_control(const hw::Netdev& netdev);

// The memory of the netdev's transceiver module: the lower page, and then each upper page.
TextResult module_of(const hw::Netdev& netdev);

}  // namespace hcafs::fs
