#include "hw/host/host.h"

#include "hw/host/driver.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {

Host::Host(const HostSpec& spec, DriverTable drivers)
    : world_(spec), drivers_(drivers), identities_(spec) {}

// Parked calls may hold parts of the model.
Host::~Host() { world_.gate.parking().clear(); }

void Host::catch_up() {
  world_.agenda.run_until(world_.clock.now(), world_.clock, ~0ULL,
                          RealTime::clock::now() + Pacer::kSlice);
  // What a change has set off must show before that change returns, however many lines are due.
  world_.agenda.run_steps(world_.clock);
}

void Host::reserve(const DeviceSpec& spec) {
  identities_.reserve(spec);
  slots_.reserve(spec);
  inventory_.reserve_names(spec);
  if (const DeviceSpecPtr bond = spec.variant("bond")) inventory_.reserve_names(*bond);
}

Status Host::check_room(const DeviceSpec& spec, std::size_t count) const {
  if (installed_.size() + count > kMaxDevices)
    return failure(ENOMEM, "a host has at most {} devices", kMaxDevices);
  if (ports_ + count * spec.ports.size() > kMaxPorts)
    return failure(ENOMEM, "a host has at most {} ports", kMaxPorts);
  return {};
}

Result<PciFunctionPtr> Host::plug(const DeviceSpecPtr& spec, const PciFunction* sibling) {
  TRY(check_room(*spec, 1));
  TRY(inventory_.check_names(*spec));
  if (spec->numa_node >= static_cast<int>(world_.spec.numa_nodes)) {
    return invalid("there is no NUMA node {}: the host has {}", spec->numa_node,
                   world_.spec.numa_nodes);
  }
  if (!spec->pci) return install(spec, std::nullopt, std::nullopt);
  const PciFunctionPtr there =
      spec->pci->address && sibling == nullptr ? inventory_.function(*spec->pci->address) : nullptr;
  if (there && !there->is_bridge() && (spec->sfnum || spec->shares_function || !spec->verbs_abi))
    return plug_onto(there, *spec);
  if (spec->sfnum) return invalid("a subfunction needs the PCI address of an earlier device");
  PciLocation location = TRY(slots_.take(*spec, sibling));
  const PciFunctionPtr card = inventory_.function(location.address.with_function(0));
  return install(spec, std::move(location),
                 card ? std::optional(card->identity().sys_image_guid) : std::nullopt);
}

Result<PciFunctionPtr> Host::install(const DeviceSpecPtr& spec, std::optional<PciLocation> location,
                                     std::optional<Guid> card) {
  return install({spec, identities_.make(*spec, card), std::move(location)});
}

Result<PciFunctionPtr> Host::install(InstalledFunction installed) {
  const std::uint64_t number = next_serial_++;
  ports_ += installed.spec->ports.size();
  if (installed.hosting.parent) {
    installed.parent = serial_of_.at(installed.hosting.parent.get());
    installed_.at(installed.parent).hosted.push_back(number);
  }
  installed_[number] = std::move(installed);
  const Status found = discover(number, true);
  PciFunctionPtr function = installed_.at(number).function;
  if (found) return function;
  unplug(function);
  return found.error();
}

Status Host::discover(std::uint64_t serial, bool is_first) {
  InstalledFunction& installed = installed_.at(serial);
  if (installed.location) slots_.rescan_above(*installed.location);
  const bool is_hosted = installed.hosting.role != Role::kOwn;
  if (is_hosted) installed.hosting.parent = installed_.at(installed.parent).function;
  const PciFunctionPtr parent = installed.hosting.parent;
  installed.function = std::make_shared<PciFunction>(world_, installed.spec, installed.identity,
                                                     installed.location, installed.hosting);
  if (installed.hosting.role == Role::kBond)
    parent->card().with([&](Card& card) { card.bond = installed.function; });
  if (parent)
    parent->attached_.with(
        [&](PciFunction::Attached& now) { now.hosted.push_back(installed.function); });
  auto* make_driver = make_plain_driver;
  for (const auto& [name, make] : drivers_) {
    if (installed.location && installed.spec->pci.value().driver == name) make_driver = make;
  }
  installed.function->driver = make_driver(*this, installed.function);
  serial_of_[installed.function.get()] = serial;
  inventory_.add_function(installed.function);
  PortNumber number = installed.spec->first_port();
  for (const auto& [cable, rate, module] : installed.links) {
    const PortControl port(installed.function, number++);
    if (cable != port.cable()) port.set_link(cable);
    if (rate != port.rate()) port.set_rate(rate);
    port.set_module(module);
  }
  const PciFunctionPtr function = installed.function;
  if (const PciFunctionPtr physical = function->physical();
      physical && !physical->spec().pci.value().configured_vfs) {
    const bool is_infiniband = function->spec().ports.front()->link_layer == LinkLayer::kInfiniBand;
    TRY(configure_vf(function, is_infiniband ? VfSettings{.node_guid = Guid(),
                                                          .port_guid = Guid(),
                                                          .link_state = VfLinkState::kDisable}
                                             : VfSettings{.mac = Mac()}));
  }
  if (!function->driver_override().empty())
    set_driver_override(*function, function->driver_override());
  const bool waits = parent
                         ? !parent->is_bound()
                         : function->pci() && ((is_first && !function->spec().pci.value().bound) ||
                                               matching_driver(*function).empty());
  if (!waits) TRY(bind(function));
  return function->pci() && function->spec().bond ? enslave(function) : Status();
}

void Host::remove(const PciFunctionPtr& function) {
  if (function->is_gone()) return;
  if (function->pci() && function->is_bridge()) {
    for (const PciFunctionPtr& child : inventory_.behind(function->pci().value().address)) {
      if (!child->pci().value().physical) remove(child);
    }
    return inventory_.remove_function(function);
  }
  const auto entry = serial_of_.extract(function.get());
  if (!entry) return;
  static_cast<void>(unbind(function));
  for (const PciFunctionPtr& each : function->hosted()) remove(each);
  if (const PciFunctionPtr& parent = function->hosting().parent) {
    parent->attached_.with([&](PciFunction::Attached& now) {
      std::erase_if(now.hosted, [&](const auto& each) { return each.lock() == function; });
    });
  }
  inventory_.remove_function(function);

  InstalledFunction& installed = installed_.at(entry.mapped());
  installed.function = installed.hosting.parent = nullptr;
  installed.links.clear();
  for (const PortNumber number : function->spec().port_numbers()) {
    const PortControl port(function, number);
    installed.links.emplace_back(port.cable(), port.rate(), port.module());
  }
}

void Host::unplug(const PciFunctionPtr& function) {
  const auto entry = serial_of_.find(function.get());
  if (entry == serial_of_.end()) return;
  const std::uint64_t number = entry->second;
  remove(function);
  uninstall(number);
}

void Host::uninstall(std::uint64_t serial) {
  for (const std::uint64_t hosted : std::vector(installed_.at(serial).hosted)) uninstall(hosted);
  const InstalledFunction installed = std::move(installed_.extract(serial).mapped());
  const Role role = installed.hosting.role;
  if (role != Role::kOwn) std::erase(installed_.at(installed.parent).hosted, serial);
  if (role == Role::kSubfunction)
    auxiliary_bus_.give_back(installed.spec->pci.value().driver, installed.hosting.number);
  ports_ -= installed.spec->ports.size();
  // A bond and an IPoIB child use their parent's identity, so they release none.
  if (role != Role::kBond && role != Role::kChild)
    identities_.release(*installed.spec, installed.identity);
  if (installed.location) slots_.give_back(*installed.location);
}

void Host::start_over() {
  // The last first, so that what stands on a function goes before it.
  while (!installed_.empty()) {
    const auto& [serial, installed] = *installed_.rbegin();
    if (const PciFunctionPtr function = installed.function) {
      if (function->physical()) remove_vfs(function->physical());
      unplug(function);
    } else {
      uninstall(serial);
    }
  }
  identities_ = IdentitySource(world_.spec);
  inventory_.start_over();
  auxiliary_bus_.forget_drivers();
  world_.start_over();
}

void Host::rescan() {
  for (const auto& [number, installed] : installed_) {
    // A function whose probe fails is found all the same, and stays unbound.
    if (!installed.function) static_cast<void>(discover(number, false));
  }
}

}  // namespace hcafs::hw
