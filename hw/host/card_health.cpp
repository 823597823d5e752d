#include <algorithm>

#include "hw/host/host.h"
#include "hw/host/pcie.h"

namespace hcafs::hw {

void Host::retrain(const PciFunction& function, PcieLink trained) {
  function.card().with([&](Card& card) { card.trained = trained; });
  world_.emit({event::PcieRetrained{function, current_link(inventory_, function)}});
  // The link above a switch holds back every card behind it.
  for (const PciFunctionPtr& adapter : inventory_.adapters()) {
    const auto limit = bus_limit(*adapter);
    for (const PortNumber number : adapter->spec().port_numbers()) {
      adapter->change_port(number, [&](Port& port, Time now) -> PortEvent {
        if (port.bus_limit() == limit) return event::Unchanged();
        port.set_bus_limit(limit, now);
        return event::CapacitySet();
      });
    }
  }
}

void Host::report_aer(const PciFunctionPtr& function, const AerKind& kind, AerSeverity severity,
                      std::uint64_t count) {
  function->attached_.with([&](PciFunction::Attached& now) {
    now.aer[{severity, &kind}] += count;
  });
  world_.emit({event::AerReported{*function, kind, severity, count}});
  // As pcie_do_recovery resets the link. With no driver, or in another reset, there is nothing to
  // recover.
  if (severity == AerSeverity::kFatal)
    static_cast<void>(request_reset(function, {.kind = ResetKind::kGlobr}));
}

void Host::set_firmware(const PciFunction& function, const std::string& version) {
  function.card().with([&](Card& card) { card.firmware = version; });
  world_.emit({event::FirmwareChanged{function}});
}

void Host::set_temperature(const PciFunction& function, int celsius) {
  function.card().with([&](Card& card) {
    card.temperature = celsius;
    card.highest_temperature = std::max(card.highest_temperature, celsius);
  });
  world_.emit({event::TemperatureSet{function, celsius}});
}

}  // namespace hcafs::hw
