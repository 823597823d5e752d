#pragma once

#include "hw/host/netdev.h"

namespace hcafs::hw {

// What the bonding driver says of one leg, in sysfs, /proc and netlink alike.
struct LegStatus {
  bool is_up = false;
  bool is_active = false;
  std::uint64_t link_failures = 0;
  // 802.3ad keeps a leg with no link in an aggregator of its own.
  std::uint16_t aggregator = 1;
  // The bits of the LACP state of the leg, and of the switch's port.
  std::uint8_t actor_state = 0;
  std::uint8_t partner_state = 0;
};

inline LegStatus leg_status(const Netdev& leg) {
  const NetdevPtr bond = leg.master();
  const bool is_up = leg.has_carrier();
  const bool is_backup = bond &&
                         bond->adapter()->spec().bond.value().mode == BondMode::kActiveBackup &&
                         bond->active_leg().get() != &leg;
  return {.is_up = is_up,
          .is_active = is_up && !is_backup,
          .link_failures = leg.carrier().downs - 1,
          .aggregator = static_cast<std::uint16_t>(is_up ? 1 : 2),
          .actor_state = static_cast<std::uint8_t>(is_up ? 63 : 71),
          .partner_state = static_cast<std::uint8_t>(is_up ? 63 : 1)};
}

// The key of an 802.3ad aggregator, which encodes the speed in Mb/s and full duplex.
inline std::uint16_t lacp_key(std::uint32_t speed) {
  constexpr std::uint32_t kLacpSpeeds[] = {1,     10,     100,    1000,  2500,  5000,
                                           10000, 14000,  20000,  25000, 40000, 50000,
                                           56000, 100000, 200000, 400000};
  std::uint16_t key = 1;
  for (const std::uint32_t each : kLacpSpeeds)
    key = static_cast<std::uint16_t>(key + (each <= speed ? 2 : 0));
  return key;
}

// What the bonding driver says of the master.
struct BondStatus {
  // The switch has one of the addresses that are set aside for documentation.
  static constexpr Mac kSwitchMac{0x00005e005301};
  static constexpr std::uint16_t kSystemPriority = 65535;

  BondMode mode;
  // The transmit hash policy is layer3+4, and otherwise layer2.
  bool hashes_ports;
  // These describe the active aggregator of 802.3ad.
  std::uint16_t aggregator = 1;
  std::uint16_t ports = 0;
  std::uint16_t actor_key = 0;
  std::uint16_t partner_key = 1;
  Mac partner;

  explicit BondStatus(const Netdev& bond)
      : mode(bond.adapter()->spec().bond.value().mode),
        hashes_ports(mode != BondMode::kActiveBackup),
        partner(bond.has_carrier() ? kSwitchMac : Mac()) {
    for (const NetdevPtr& leg : bond.legs()) {
      if (leg->has_carrier()) ++ports;
    }
    if (ports > 0) actor_key = lacp_key(bond.speed().value_or(0) / ports);
  }
};

}  // namespace hcafs::hw
