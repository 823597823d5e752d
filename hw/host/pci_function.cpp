#include "hw/host/pci_function.h"

#include <algorithm>

#include "hw/host/device.h"
#include "hw/host/driver.h"
#include "hw/host/pcie.h"

namespace hcafs::hw {

std::vector<Port> PciFunction::make_ports() const {
  const SubnetManager manager = world_.subnet_manager.get();
  const PciFunctionPtr parent = physical();
  std::vector<Port> ports;
  ports.reserve(spec_->ports.size());
  for (PortNumber port = spec_->first_port(); port < spec_->end_port(); ++port) {
    const auto add = [&](const Port* followed) {
      ports.emplace_back(*spec_, port, port_identity(port), manager, followed)
          .set_bus_limit(bus_limit(*this), {});
    };
    if (parent && parent->spec().has_port(port)) {
      parent->with_port(port, [&](const Port& followed, Time) { add(&followed); });
    } else {
      add(nullptr);
    }
  }
  return ports;
}

PciFunction::PciFunction(World& world, DeviceSpecPtr spec, Identity identity,
                         std::optional<PciLocation> location)
    : world_(world),
      spec_(std::move(spec)),
      identity_(std::move(identity)),
      location_(std::move(location)),
      plugged_(world.clock.now()),
      ports_(make_ports()) {
  attached_.set({.bound = spec_->ports.empty(), .aer = spec_->pci ? spec_->pci->aer : AerCounts()});
}

PciFunction::~PciFunction() = default;

const PortIdentity& PciFunction::port_identity(PortNumber port) const {
  return identity_.ports.at(port - spec_->first_port());
}

std::string PciFunction::label() const {
  if (const DevicePtr registered = device()) return registered->name();
  return location_ ? to_string(location_->address) : spec_->model;
}

std::string PciFunction::label(PortNumber port) const {
  return fmt::format("{}/{}", label(), port);
}

std::uint32_t PciFunction::vf_offset() const {
  if (!location_ || !spec_->pci) return 0;
  // The physical functions come first, then the virtual ones of each in turn.
  const std::uint32_t index = location_->address.devfn & 7U;
  return std::max(spec_->functions, index + 1) + index * spec_->pci->total_vfs - index;
}

DevicePtr PciFunction::device() const {
  return attached_.with([](const Attached& now) { return now.device.lock(); });
}

NetdevPtr PciFunction::netdev(PortNumber port) const {
  const std::size_t index = port - spec_->first_port();
  return attached_.with([&](const Attached& now) {
    return index < now.netdevs.size() ? now.netdevs[index].lock() : nullptr;
  });
}

std::vector<NetdevPtr> PciFunction::netdevs() const {
  return attached_.with([](const Attached& now) {
    std::vector<NetdevPtr> present;
    for (const auto& slot : now.netdevs) {
      if (NetdevPtr netdev = slot.lock()) present.push_back(std::move(netdev));
    }
    return present;
  });
}

bool PciFunction::is_bound() const {
  return attached_.with([](const Attached& now) { return now.bound; });
}

std::string PciFunction::former_name() const {
  return attached_.with([](const Attached& now) { return now.former_name; });
}

std::vector<PciAddress> PciFunction::vfs() const {
  return attached_.with([](const Attached& now) { return now.vfs; });
}

PciFunction::ResetState PciFunction::reset_state() const {
  return attached_.with([](const Attached& now) { return now.reset; });
}

bool PciFunction::has_crashed() const {
  return attached_.with([](const Attached& now) { return now.crashed; });
}

SensorsPtr PciFunction::sensors() const {
  return attached_.with([](const Attached& now) { return now.sensors.lock(); });
}

AerCounts PciFunction::aer_counts() const {
  return attached_.with([](const Attached& now) { return now.aer; });
}

std::pair<std::uint32_t, std::uint32_t> PciFunction::local_cpus() const {
  const HostSpec& host = world_.spec;
  if (spec_->numa_node < 0) return {0, host.cpus};
  const auto node = static_cast<std::uint32_t>(spec_->numa_node);
  return {node * host.cpus / host.numa_nodes, (node + 1) * host.cpus / host.numa_nodes};
}

std::uint32_t PciFunction::first_irq() const {
  return 64 + static_cast<std::uint32_t>(identity_.ports.front().mac.value & 0xff) * 128;
}

bool PciFunction::change_port(PortNumber port, const std::function<PortEvent(Port&, Time)>& edit) {
  const PortEvent what = ports_.with([&](std::vector<Port>& ports) {
    return edit(ports.at(port - spec_->first_port()), world_.clock.now());
  });
  if (std::holds_alternative<event::Unchanged>(what)) return false;
  world_.emit({event::PortChanged{*this, port, what}});
  return true;
}

PortStatus PciFunction::status(PortNumber port) const {
  return ports_.with([&](const std::vector<Port>& ports) {
    return ports.at(port - spec_->first_port()).status(world_.clock.now());
  });
}

Meters PciFunction::meters(std::optional<PortNumber> port) const {
  return ports_.with([&](const std::vector<Port>& ports) {
    Meters meters{.time = world_.clock.now()};
    meters.values[meter("seconds")] =
        static_cast<UInt128>((meters.time - plugged_) / std::chrono::seconds(1));
    if (port) {
      ports.at(*port - spec_->first_port()).add_to(meters);
    } else {
      for (const Port& each : ports) each.add_to(meters);
    }
    return meters;
  });
}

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
