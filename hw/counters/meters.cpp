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

}  // namespace hcafs::hw
