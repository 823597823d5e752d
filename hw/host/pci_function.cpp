#include "hw/host/pci_function.h"

#include <algorithm>

#include "hw/host/device.h"
#include "hw/host/driver.h"
#include "hw/host/netdev.h"
#include "hw/host/pcie.h"

namespace hcafs::hw {

std::vector<Port> PciFunction::make_ports() const {
  const SubnetManager manager = world_.subnet_manager.get();
  std::vector<Port> ports;
  ports.reserve(spec_->ports.size());
  for (const PortNumber port : spec_->port_numbers()) {
    const auto add = [&](const Port* ahead) {
      ports.emplace_back(*spec_, port, port_identity(port), manager, ahead)
          .set_bus_limit(bus_limit(*this), {});
    };
    // A bond starts with its first leg.
    if (const auto [parent, number] =
            role() == Role::kBond ? std::pair(hosting_.parent, port) : followed(port);
        parent) {
      Port ahead = parent->with_port(number, [](const Port& state) { return state; });
      if (const PciFunctionPtr leg = parent_port(port).first; leg && leg != parent)
        ahead.set_rate(leg->with_port(number, [](const Port& state) { return state.rate(); }),
                       world_.clock.now());
      add(&ahead);
    } else {
      add(nullptr);
    }
  }
  return ports;
}

PciFunction::PciFunction(World& world, DeviceSpecPtr spec, Identity identity,
                         std::optional<PciLocation> location, Hosting hosting)
    : world_(world),
      spec_(std::move(spec)),
      identity_(std::move(identity)),
      location_(std::move(location)),
      hosting_(std::move(hosting)),
      plugged_(world.clock.now()),
      ports_(make_ports()) {
  attached_.with([&](Attached& now) {
    now.bound = spec_->ports.empty();
    if (!location_) return;
    const PciSpec& pci = spec_->pci.value();
    now.aer = pci.aer;
    now.driver_override = pci.driver_override;
    now.autoprobes_vfs = pci.sriov_drivers_autoprobe;
  });
}

PciFunction::~PciFunction() = default;

VfSettings PciFunction::vf_settings_at_bind() const {
  return attached_.with([](const Attached& now) { return now.vf_settings_at_bind; });
}

Guid PciFunction::node_guid() const {
  if (!physical()) return identity_.node_guid;
  const VfSettings given = vf_settings_at_bind();
  if (given.node_guid || !given.mac) return given.node_guid.value_or(identity_.node_guid);
  return *given.mac == Mac() ? Guid() : given.mac->eui64();
}

PortIdentity PciFunction::port_identity(PortNumber port) const {
  PortIdentity identity = identity_.ports.at(port - spec_->first_port());
  if (!physical()) return identity;
  const VfSettings given = vf_settings_at_bind();
  identity.guid = given.port_guid.value_or(identity.guid);
  // With no MAC the driver makes up a locally administered one.
  if (given.mac)
    identity.mac = *given.mac != Mac() ? *given.mac : Mac{identity.mac.value | 2ULL << 40};
  return identity;
}

std::string PciFunction::fw_ver() const {
  const auto& location = hosting_function().pci();
  if (!location || !location->card) return spec_->fw_ver;
  return location->card->with(
      [&](const Card& card) { return card.firmware.value_or(spec_->fw_ver); });
}

std::pair<PciFunctionPtr, PortNumber> PciFunction::parent_port(PortNumber port) const {
  if (role() == Role::kBond) return {};
  if (role() == Role::kChild || role() == Role::kCompanion) return {hosting_.parent, hosting_.port};
  PciFunctionPtr parent = hosting_.parent ? hosting_.parent : physical();
  if (!parent || !parent->spec().has_port(port)) return {};
  return {parent, port};
}

std::pair<PciFunctionPtr, PortNumber> PciFunction::followed(PortNumber port) const {
  auto [parent, number] = parent_port(port);
  // As in mlx5's VF LAG, where a virtual function sends through whichever leg is up.
  if (parent && parent->master() && role() != Role::kChild && role() != Role::kCompanion)
    return {parent->master(), number};
  return {parent, number};
}

std::vector<PciFunctionPtr> PciFunction::hosted() const {
  std::vector<PciFunctionPtr> present;
  for (const auto& weak : attached_.with([](const Attached& now) { return now.hosted; })) {
    if (PciFunctionPtr each = weak.lock()) present.push_back(std::move(each));
  }
  return present;
}

PciFunctionPtr PciFunction::master() const {
  if (!spec_->bond || !location_) return nullptr;
  PciFunctionPtr bond = location_->card->get().bond.lock();
  return bond && bond->netdev(1) ? bond : nullptr;
}

std::vector<PciFunctionPtr> PciFunction::legs() const {
  std::vector<PciFunctionPtr> present;
  if (role() != Role::kBond) return present;
  const Card shared = card().get();
  for (const auto& [devfn, weak] : shared.legs) {
    if (PciFunctionPtr leg = weak.lock(); leg && leg->netdev(1)) present.push_back(std::move(leg));
  }
  return present;
}

PciFunctionPtr PciFunction::active_leg() const {
  return role() == Role::kBond ? card().get().active_leg.lock() : nullptr;
}

std::string PciFunction::bound_driver() const {
  return attached_.with([&](const Attached& now) {
    return now.bound && spec_->pci ? spec_->pci->driver : now.stub_driver;
  });
}

std::string PciFunction::label() const {
  if (const DevicePtr registered = device()) return registered->name();
  if (const NetdevPtr child = role() == Role::kChild ? netdev(1) : nullptr) return child->name();
  const auto& location = hosting_function().pci();
  return location ? to_string(location->address) : spec_->model;
}

std::string PciFunction::label(PortNumber port) const {
  return fmt::format("{}/{}", label(), port);
}

std::string PciFunction::subfunction_name() const {
  return fmt::format("{}.sf.{}", spec_->pci.value().driver, hosting_.number);
}

std::uint32_t PciFunction::vf_offset() const {
  if (!location_ || !spec_->pci) return 0;
  // The physical functions come first, then the virtual ones of each in turn.
  const std::uint32_t index = location_->address.function();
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
  return with_port(port, [](const Port& state) { return state.status(); });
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

}  // namespace hcafs::hw
