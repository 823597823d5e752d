#include "hw/host/pci_function.h"

#include "hw/host/adapter.h"
#include "hw/host/host.h"
#include "hw/host/pcie.h"

namespace hcafs::hw {

PciFunction::PciFunction(Host& host, std::shared_ptr<const PciSpec> spec, int numa_node,
                         PciLocation location)
    : host_(host),
      spec_(std::move(spec)),
      numa_node_(numa_node),
      location_(std::move(location)),
      driver_override_(spec_->driver_override),
      aer_counts_(spec_->aer) {}

PciFunction::PciFunction(Host& host, const DeviceSpecPtr& device, PciLocation location)
    : PciFunction(host, {device, &device->pci.value()}, device->numa_node, std::move(location)) {
  is_bridge_ = false;
}

std::vector<PciFunctionPtr> PciFunction::behind() const {
  return host_.pci_bus().behind(address());
}

std::string PciFunction::label() const {
  const AdapterPtr own = adapter();
  return own ? own->label() : to_string(address());
}

std::pair<std::uint32_t, std::uint32_t> PciFunction::local_cpus() const {
  const HostSpec& host = host_.spec();
  if (numa_node_ < 0) return {0, host.cpus};
  const auto node = static_cast<std::uint32_t>(numa_node_);
  return {node * host.cpus / host.numa_nodes, (node + 1) * host.cpus / host.numa_nodes};
}

bool PciFunction::is_bound() const {
  const AdapterPtr own = adapter();
  return own ? own->binding().is_bound() : is_bridge_;
}

std::string PciFunction::bound_driver() const {
  const AdapterPtr own = adapter();
  return own ? own->binding().driver_name() : is_bridge_ ? spec_->driver : "";
}

// As pci_match_device and pci_device_can_probe.
std::string PciFunction::matching_driver() const {
  if (!driver_override_.empty())
    return driver_override_ == spec_->driver || is_stub_driver(driver_override_) ? driver_override_
                                                                                 : "";
  return physical() && !physical()->sriov().autoprobes() ? "" : spec_->driver;
}

void PciFunction::set_driver_override(std::string driver) {
  driver_override_ = std::move(driver);
  if (is_stub_driver(driver_override_)) host_.pci_bus().load_driver(driver_override_);
  host_.emit({event::FunctionConfigured{*this}});
}

Status PciFunction::set_vf_settings(const VfSettings& settings) {
  if (settings.vlan > 4095 || settings.qos > 7)
    return invalid("a VLAN is at most 4095, and its priority 7");
  if (settings.max_tx_rate != 0 && settings.min_tx_rate > settings.max_tx_rate)
    return invalid("the minimum rate is above the maximum");
  if ((settings.mac.value_or(Mac()).value >> 40 & 1) != 0) return invalid("not a unicast address");
  vf_settings_ = settings;
  for (const auto& port : adapter()->ports()) {
    port->edit_limits(
        [&](PortTraffic::Limits& limits) { limits.vf_tx = settings.max_tx_rate * 1'000'000ULL; });
    port->edit_causes([&](LinkCauses& causes) { causes.vf_link_state = settings.link_state; });
  }
  host_.emit({event::FunctionConfigured{*this}});
  return {};
}

void PciFunction::report_aer(const AerKind& kind, AerSeverity severity, std::uint64_t count) {
  // After a fatal error, Linux reads the status only of a port that faces the broken link.
  const PciRole role = pci_role(*this);
  const bool is_read = severity != AerSeverity::kFatal || role == PciRole::kRootPort ||
                       role == PciRole::kDownstreamPort;
  (is_read ? aer_counts_[{severity, &kind}] : unread_fatal_errors_) += count;
  host_.emit({event::AerReported{*this, kind, severity, count, is_read}});
  // pcie_do_recovery resets the link. With no driver, or in another reset, it has nothing to do.
  if (severity == AerSeverity::kFatal && !is_bridge_)
    static_cast<void>(
        adapter()->resets().request({.kind = ResetKind::kGlobr, .is_recovery = true}));
}

void PciFunction::retrain(PcieLink trained) {
  location_.card->trained = trained;
  host_.emit({event::PcieRetrained{*this, current_link(*this)}});
  // The link above a PCI Express switch limits every card behind that switch.
  for (const AdapterPtr& each : host_.adapters()) {
    const auto limit = bus_limit(*each);
    for (const auto& port : each->ports())
      port->edit_limits([&](PortTraffic::Limits& limits) { limits.bus = limit; });
  }
}

void PciFunction::set_temperature(int celsius) {
  Card& shared = *location_.card;
  shared.temperature = celsius;
  shared.highest_temperature = std::max(shared.highest_temperature, celsius);
  host_.emit({event::TemperatureSet{*adapter(), celsius}});
}

void PciFunction::reset_temperature_history() {
  location_.card->highest_temperature = card().temperature;
  host_.emit({event::FunctionConfigured{*this}});
}

}  // namespace hcafs::hw
