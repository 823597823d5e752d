#include "hw/ice/qos.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hcafs::hw {

std::uint8_t Qos::num_tc() const {
  unsigned used = 0;
  for (const std::uint8_t tc : up2tc) used |= 1U << tc;
  return static_cast<std::uint8_t>(std::has_single_bit(used + 1) ? std::popcount(used) : 1);
}

Result<Qos> Qos::checked() const {
  const auto out_of_range = [](std::uint8_t tc) { return tc >= kTrafficClasses; };
  if (std::any_of(up2tc.begin(), up2tc.end(), out_of_range) ||
      std::any_of(dscp_map.begin(), dscp_map.end(), out_of_range)) {
    return invalid("a traffic class is 0 to {}", kTrafficClasses - 1);
  }
  Qos stored = *this;
  const int total = std::accumulate(rel_bw.begin(), rel_bw.begin() + num_tc(), 0);
  if (num_tc() == 1 || total == 0) {
    stored.rel_bw = Qos().rel_bw;
  } else if (total != 100) {
    return invalid("rel_bw of the {} traffic classes in use totals {}, not 100", num_tc(), total);
  }
  if (!dscp_mode) stored.dscp_map = {};
  return stored;
}

}  // namespace hcafs::hw
