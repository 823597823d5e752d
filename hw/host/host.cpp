#include "hw/host/host.h"

#include "hw/host/pci_function.h"

namespace hcafs::hw {

Host::Host(World& world, HostSpec spec, DriverTable drivers)
    : supervised(spec.supervised),
      world_(world),
      spec_(std::move(spec)),
      drivers_(drivers),
      reactions_(subscribe(react_to)) {}

std::vector<AdapterPtr> Host::adapters() const {
  std::vector<AdapterPtr> all;
  for (const PciFunctionPtr& function : pci_bus_.functions()) {
    if (!function->is_bridge()) all.push_back(function->adapter());
  }
  const std::vector<AdapterPtr>& others = inventory_.adapters_without_function();
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

void Host::set_core_settings(const CoreSettings& settings) {
  core_settings_ = settings;
  emit({event::CoreSettingsChanged{settings.shares_devices, settings.privileged_qkey}});
}

Status Host::start_over(RealTime deadline) {
  TRY(chassis_.empty(deadline));
  pci_bus_.forget_drivers();
  auxiliary_bus_.forget_drivers();
  inventory_.start_over();
  core_settings_ = {};
  return {};
}

}  // namespace hcafs::hw
