#include "hw/host/host.h"

#include "hw/host/driver.h"
#include "hw/host/port_control.h"

namespace hcafs::hw {

Host::Host(const HostSpec& spec, DriverTable drivers)
    : world_(spec), drivers_(drivers), identities_(spec.seed) {}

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
  PciLocation location = TRY(slots_.take(*spec, sibling));
  PciAddress first = location.address;
  first.devfn &= 0xf8;
  const PciFunctionPtr card = inventory_.function(first);
  return install(spec, std::move(location),
                 card ? std::optional(card->identity().sys_image_guid) : std::nullopt);
}

Result<PciFunctionPtr> Host::install(const DeviceSpecPtr& spec, std::optional<PciLocation> location,
                                     std::optional<Guid> card) {
  const std::uint64_t number = next_serial_++;
  installed_[number] = {spec, identities_.make(*spec, card), std::move(location), nullptr};
  ports_ += spec->ports.size();
  const Status found = discover(number);
  PciFunctionPtr function = installed_.at(number).function;
  if (found) return function;
  unplug(function);
  return found.error();
}

Status Host::discover(std::uint64_t serial) {
  InstalledFunction& installed = installed_.at(serial);
  if (installed.location) slots_.rescan_above(*installed.location);
  installed.function =
      std::make_shared<PciFunction>(world_, installed.spec, installed.identity, installed.location);
  auto* make_driver = make_plain_driver;
  for (const auto& [name, make] : drivers_) {
    if (installed.spec->pci && installed.spec->pci->driver == name) make_driver = make;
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
  return bind(installed.function);
}

void Host::remove(const PciFunctionPtr& function) {
  if (function->is_gone()) return;
  if (function->pci() && !function->driver) {
    for (const PciFunctionPtr& child : inventory_.behind(function->pci().value().address)) {
      if (!child->pci().value().physical) remove(child);
    }
    return inventory_.remove_function(function);
  }
  const auto entry = serial_of_.extract(function.get());
  if (!entry) return;
  static_cast<void>(unbind(function));
  inventory_.remove_function(function);

  InstalledFunction& installed = installed_.at(entry.mapped());
  installed.function = nullptr;
  installed.links.clear();
  for (PortNumber number = function->spec().first_port(); number < function->spec().end_port();
       ++number) {
    const PortControl port(function, number);
    installed.links.emplace_back(port.cable(), port.rate(), port.module());
  }
}

void Host::unplug(const PciFunctionPtr& function) {
  const auto entry = serial_of_.find(function.get());
  if (entry == serial_of_.end()) return;
  const std::uint64_t number = entry->second;
  remove(function);
  const InstalledFunction installed = std::move(installed_.extract(number).mapped());
  ports_ -= installed.spec->ports.size();
  identities_.release(*installed.spec, installed.identity);
  if (installed.location) slots_.give_back(*installed.location);
}

void Host::rescan() {
  for (const auto& [number, installed] : installed_) {
    // A function whose probe fails is found all the same, and stays unbound.
    if (!installed.function) static_cast<void>(discover(number));
  }
}

Status Host::check_bind(const PciFunction& function) {
  if (function.is_gone()) return failure(ENODEV, "{} is gone", function.label());
  if (function.is_bound()) return failure(EBUSY, "{} has a driver already", function.label());
  return {};
}

Status Host::bind(const PciFunctionPtr& function) {
  TRY(check_bind(*function));
  // Probing calls off what an unfinished reset left behind.
  hold_links_down(function, false);
  world_.emit({event::ProbeBegan{*function}});
  TRY(function->driver->probe());
  inventory_.register_sensors(function);
  function->attached_.with([](PciFunction::Attached& now) { now.bound = true; });
  world_.emit({event::FunctionChanged{*function, event::Action::kBind}});
  return {};
}

Status Host::check_unbind(const PciFunction& function) {
  if (!function.is_bound()) return failure(ENODEV, "{} has no driver", function.label());
  if (!function.driver) return failure(EBUSY, "a bridge keeps its driver");
  return {};
}

Status Host::unbind(const PciFunctionPtr& function) {
  TRY(check_unbind(*function));
  remove_vfs(function);
  if (!function->has_crashed()) function->driver->remove();
  inventory_.unregister_sensors(*function);
  function->attached_.with([](PciFunction::Attached& now) {
    now.bound = now.crashed = false;
    now.reset = PciFunction::ResetState::kIdle;
    now.reset_ticket = nullptr;
  });
  world_.emit({event::FunctionChanged{*function, event::Action::kUnbind}});
  return {};
}

void Host::remove_vfs(const PciFunctionPtr& function) {
  const auto vfs = function->attached_.with(
      [](PciFunction::Attached& now) { return std::exchange(now.vfs, {}); });
  for (const PciAddress address : vfs) unplug(inventory_.function(address));
}

// The checks are in the order of the kernel's sriov_numvfs_store.
Status Host::check_vf_count(const PciFunctionPtr& function, std::uint32_t count) const {
  const DeviceSpecPtr spec = function->spec().variant("vf");
  const std::uint32_t total = function->pci() ? function->spec().pci.value().total_vfs : 0;
  const std::size_t present = function->vfs().size();
  if (count > total)
    return failure(ERANGE, "{} has at most {} virtual functions", function->label(), total);
  if (count == present) return {};
  if (!function->is_bound() || !spec)
    return failure(ENOENT, "no driver that knows SR-IOV is bound");
  if (count > 0 && present > 0)
    return failure(EBUSY, "{} virtual functions exist: write 0 first", present);
  if (function->has_crashed())
    return failure(EIO, "the firmware of {} has crashed", function->label());
  if (count > 0) TRY(check_reset(function, ResetKind::kPfr));
  return check_room(*spec, count);
}

Status Host::set_vf_count(const PciFunctionPtr& function, std::uint32_t count) {
  TRY(check_vf_count(function, count));
  if (count == function->vfs().size()) return {};
  const DeviceSpecPtr spec = function->spec().variant("vf");
  remove_vfs(function);
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto add_one = [&]() -> Status {
      PciLocation location = TRY(slots_.take_virtual(function, index));
      const PciAddress address = location.address;
      TRY(install(spec, std::move(location), function->identity().sys_image_guid));
      function->attached_.with([&](PciFunction::Attached& now) { now.vfs.push_back(address); });
      return {};
    };
    if (Status added = add_one(); !added) {
      remove_vfs(function);
      return added;
    }
  }
  world_.emit({event::VfCountChanged{*function, count}});
  return {};
}

}  // namespace hcafs::hw
