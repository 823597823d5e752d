#include "hw/host/meter_baseline.h"

#include "hw/host/adapter.h"

namespace hcafs::hw {

MeterBaseline::MeterBaseline(AdapterPtr adapter, std::optional<PortNumber> only)
    : adapter_(std::move(adapter)) {
  const Meters all = adapter_->meters(only);
  if (all.values == Meters().values) return;
  Starts starts = {{only, all}};
  if (!only) {
    for (const PortNumber port : adapter_->spec().port_numbers())
      starts[port] = adapter_->meters(port);
  }
  starts_ = std::make_shared<const Starts>(std::move(starts));
}

Meters MeterBaseline::read(std::optional<PortNumber> port) const {
  Meters meters = adapter_->meters(port);
  if (!starts_) return meters;
  const Meters& start = starts_->at(port);
  for (std::size_t at = 0; at < meters.values.size(); ++at) meters.values[at] -= start.values[at];
  return meters;
}

}  // namespace hcafs::hw
