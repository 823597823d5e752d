#include "hw/counters/meters.h"

#include <string>

#include "hw/util/text.h"

namespace hcafs::hw {

Result<Meter> meter_named(std::string_view name) {
  const auto* found = std::find_if(std::begin(kMeterNames), std::end(kMeterNames),
                                   [&](std::string_view known) { return same_word(known, name); });
  if (found != std::end(kMeterNames)) return static_cast<Meter>(found - std::begin(kMeterNames));
  const std::vector<std::string> names(std::begin(kMeterNames), std::end(kMeterNames));
  return unknown("quantity", name, names);
}

Meters without_ip(Meters meters) {
  for (const auto& [all, ip] : {std::pair(meter("tx_bytes"), meter("tx_ip_bytes")),
                                {meter("tx_packets"), meter("tx_ip_packets")},
                                {meter("rx_bytes"), meter("rx_ip_bytes")},
                                {meter("rx_packets"), meter("rx_ip_packets")}})
    meters.values[all] -= meters.values[ip];
  return meters;
}

}  // namespace hcafs::hw
