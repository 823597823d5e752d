#include "fs/net/ethtool_facts.h"

#include <linux/ethtool.h>

#include "hw/host/transceiver.h"

namespace hcafs::fs {
namespace {

bool has_cage(const hw::Netdev& netdev) { return !netdev.is_ipoib() && netdev.port().has_cage(); }

bool has_module(const hw::Netdev& netdev) {
  return has_cage(netdev) && netdev.port().causes().module != hw::ModuleState::kOut;
}

}  // namespace

std::vector<LinkMode> supported_modes(const hw::Netdev& netdev) {
  // Each mode, and the least rate in Gb/s at which a port has it.
  constexpr std::pair<LinkMode, std::uint64_t> kModes[] = {
      {{ETHTOOL_LINK_MODE_Autoneg_BIT, "Autoneg"}, 0},
      {{ETHTOOL_LINK_MODE_FIBRE_BIT, "FIBRE"}, 0},
      {{ETHTOOL_LINK_MODE_Pause_BIT, "Pause"}, 0},
      {{ETHTOOL_LINK_MODE_40000baseSR4_Full_BIT, "40000baseSR4/Full"}, 40},
      {{ETHTOOL_LINK_MODE_25000baseSR_Full_BIT, "25000baseSR/Full"}, 25},
      {{ETHTOOL_LINK_MODE_100000baseSR4_Full_BIT, "100000baseSR4/Full"}, 100},
      {{ETHTOOL_LINK_MODE_50000baseSR2_Full_BIT, "50000baseSR2/Full"}, 50},
      {{ETHTOOL_LINK_MODE_10000baseSR_Full_BIT, "10000baseSR/Full"}, 10},
      {{ETHTOOL_LINK_MODE_200000baseSR4_Full_BIT, "200000baseSR4/Full"}, 200},
      {{ETHTOOL_LINK_MODE_400000baseSR4_Full_BIT, "400000baseSR4/Full"}, 400}};
  std::vector<LinkMode> modes;
  if (netdev.is_ipoib() || netdev.is_bond()) return modes;
  for (const auto& [mode, gigabits] : kModes) {
    if (gigabits * 1'000'000'000 <= netdev.spec().rate.bits_per_second()) modes.push_back(mode);
  }
  return modes;
}

ModeMask mask_of(const std::vector<LinkMode>& modes) {
  ModeMask mask{};
  for (const LinkMode& mode : modes) mask.at(mode.bit / 32) |= 1U << mode.bit % 32;
  return mask;
}

LinkSettings::LinkSettings(const hw::Netdev& netdev)
    : speed(netdev.speed().value_or(static_cast<std::uint32_t>(SPEED_UNKNOWN))),
      duplex(netdev.has_carrier() ? DUPLEX_FULL : DUPLEX_UNKNOWN),
      port(has_module(netdev) ? PORT_FIBRE : PORT_OTHER),
      autoneg(netdev.is_ipoib() || netdev.is_bond() ? AUTONEG_DISABLE : AUTONEG_ENABLE) {}

Status check_flow_control(const hw::Netdev& netdev) {
  return has_cage(netdev) ? Status() : failure(EOPNOTSUPP, "it has no flow control");
}

TextResult module_of(const hw::Netdev& netdev) {
  if (!has_cage(netdev)) return failure(EOPNOTSUPP, "the netdev has no module");
  if (!has_module(netdev)) return failure(EIO, "the module is out");
  return module_memory(netdev.port());
}

}  // namespace hcafs::fs
