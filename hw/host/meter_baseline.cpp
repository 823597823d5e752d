#include "hw/host/meter_baseline.h"

#include <algorithm>

namespace hcafs::hw {

MeterBaseline::MeterBaseline(PciFunctionPtr function, std::optional<PortNumber> only)
    : function_(std::move(function)) {
  const auto is_zero = [](const Meters& meters) { return meters.values == Meters().values; };
  if (is_zero(function_->meters(only))) return;
  const DeviceSpec& spec = function_->spec();
  Meters all;
  for (PortNumber port = only.value_or(spec.first_port());
       port < (only ? *only + 1 : spec.end_port()); ++port) {
    const Meters& start = starts_[port] = function_->meters(port);
    for (std::size_t at = 0; at < all.values.size(); ++at) all.values[at] += start.values[at];
    all.values[meter("seconds")] = start.values[meter("seconds")];
  }
  starts_[std::nullopt] = all;
}

Meters MeterBaseline::read(std::optional<PortNumber> port) const {
  Meters meters = function_->meters(port);
  if (const auto start = starts_.find(port); start != starts_.end()) {
    for (std::size_t at = 0; at < meters.values.size(); ++at)
      meters.values[at] -= start->second.values[at];
  }
  return meters;
}

}  // namespace hcafs::hw
