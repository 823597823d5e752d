#pragma once

#include <array>
#include <cstdint>

#include "hw/util/result.h"

namespace hcafs::hw {

constexpr std::size_t kTrafficClasses = 8;

// The data centre bridging settings of an E810 port.
struct Qos {
  // The traffic class of each priority.
  std::array<std::uint8_t, 8> up2tc{};
  // Each class's share, in percent.
  std::array<std::uint8_t, kTrafficClasses> rel_bw{100};
  // Flow control goes by DSCP and not by VLAN priority.
  bool dscp_mode = false;
  std::array<std::uint8_t, 64> dscp_map{};

  // Counts the traffic classes in use. It returns 1 unless they run from 0 with no gap.
  [[nodiscard]] std::uint8_t num_tc() const;
  // Validates the settings, and returns them as the driver would store them.
  [[nodiscard]] Result<Qos> checked() const;
  bool operator==(const Qos&) const = default;
};

}  // namespace hcafs::hw
