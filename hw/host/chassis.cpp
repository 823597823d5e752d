#include "hw/host/chassis.h"

#include "hw/host/host.h"
#include "hw/host/hosted_adapters.h"

namespace hcafs::hw {
namespace {

// What a virtual function has until an operator gives it an identity.
VfSettings unconfigured_vf(const DeviceSpec& spec) {
  if (spec.ports.front()->link_layer != LinkLayer::kInfiniBand) return {.mac = Mac()};
  return {.node_guid = Guid(), .port_guid = Guid(), .link_state = VfLinkState::kDisable};
}

}  // namespace

Chassis::Chassis(Host& host)
    : host_(host), identities_(host.spec(), host.world().lids), slots_(host) {}

void Chassis::reserve(const DeviceSpec& spec) {
  identities_.reserve(spec);
  slots_.reserve(spec);
  host_.inventory().reserve_names(spec);
  if (const DeviceSpecPtr bond = spec.variant("bond")) host_.inventory().reserve_names(*bond);
}

Status Chassis::check_room(const DeviceSpec& spec, std::size_t count) const {
  if (installed_.size() + count > kMaxDevices)
    return failure(ENOMEM, "a host has at most {} devices", kMaxDevices);
  if (ports_ + count * spec.ports.size() > kMaxPorts)
    return failure(ENOMEM, "a host has at most {} ports", kMaxPorts);
  return {};
}

Result<AdapterPtr> Chassis::plug(const DeviceSpecPtr& spec, const Adapter* sibling) {
  TRY(check_room(*spec, 1));
  TRY(host_.inventory().check_names(*spec));
  if (spec->numa_node >= static_cast<int>(host_.spec().numa_nodes))
    return invalid("there is no NUMA node {}: the host has {}", spec->numa_node,
                   host_.spec().numa_nodes);
  if (!spec->pci) return install({spec, identities_.make(*spec, std::nullopt)});

  const PciFunctionPtr there = spec->pci->address && sibling == nullptr
                                   ? host_.pci_bus().find(*spec->pci->address)
                                   : nullptr;
  if (there && !there->is_bridge() && (spec->sfnum || spec->shares_function || !spec->verbs_abi))
    return plug_onto(there->adapter(), *spec);
  if (spec->sfnum) return invalid("a subfunction needs the PCI address of an earlier device");

  PciLocation location =
      TRY(slots_.take(*spec, sibling != nullptr ? sibling->function().get() : nullptr));
  const PciFunctionPtr first = host_.pci_bus().find(location.address.with_function(0));
  const auto card = first && !first->is_bridge()
                        ? std::optional(first->adapter()->identity().sys_image_guid)
                        : std::nullopt;
  return install(
      {spec, identities_.make(*spec, card), AdapterKind::kFunction, std::move(location)});
}

Result<AdapterPtr> Chassis::plug_vf(const PciFunctionPtr& physical, std::uint32_t index) {
  const AdapterPtr parent = physical->adapter();
  const DeviceSpecPtr spec = parent->spec().variant("vf");
  PciLocation location = TRY(slots_.take_virtual(physical, index));
  return install({spec, identities_.make(*spec, parent->identity().sys_image_guid),
                  AdapterKind::kFunction, std::move(location)});
}

Result<AdapterPtr> Chassis::plug_hosted(const AdapterPtr& parent, AdapterKind kind,
                                        const DeviceSpecPtr& spec) {
  TRY(check_room(*spec, 1));
  TRY(host_.inventory().check_names(*spec));
  // A bond uses the identity of its first leg.
  Installed hosted{.spec = spec,
                   .identity = parent->identity(),
                   .kind = kind,
                   .parent = serial_of_.at(parent.get())};
  if (kind != AdapterKind::kBond)
    hosted.identity = identities_.make(*spec, parent->identity().sys_image_guid);
  if (kind == AdapterKind::kSubfunction)
    hosted.subfunction_number = host_.auxiliary_bus().take_number(spec->pci.value().driver, 0);
  return install(std::move(hosted));
}

Result<AdapterPtr> Chassis::install(Installed installed) {
  const std::uint64_t serial = next_serial_++;
  ports_ += installed.spec->ports.size();
  if (installed.parent) installed_.at(*installed.parent).hosted.push_back(serial);
  const Installed& entry =
      installed_.emplace_hint(installed_.end(), serial, std::move(installed))->second;
  const Status found = discover(serial, true);
  AdapterPtr adapter = entry.adapter;
  if (found) return adapter;
  unplug(adapter);
  return found.error();
}

void Chassis::make_adapter(Installed& installed) {
  Placement placement{.kind = installed.kind, .number = installed.subfunction_number};
  if (installed.parent) placement.parent = installed_.at(*installed.parent).adapter;
  if (installed.location) {
    slots_.rescan_above(*installed.location);
    placement.function = std::make_shared<PciFunction>(host_, installed.spec, *installed.location);
  }
  const AdapterPtr adapter = installed.adapter =
      std::make_shared<Adapter>(host_, installed.spec, installed.identity, placement);
  if (placement.parent) placement.parent->add_hosted(adapter);
  if (placement.kind == AdapterKind::kBond) adapter->bond()->set_master(adapter);
  if (placement.function) {
    placement.function->set_adapter(adapter);
    host_.pci_bus().add(placement.function);
  }
  host_.inventory().add_adapter(adapter);
  // The event cables the ports, and the other end of each cable must not see the default rate.
  for (std::size_t at = 0; at < installed.connections.size(); ++at) {
    const Rate rate = installed.connections[at].rate;
    if (Port& port = *adapter->ports()[at]; rate != port.rate()) port.set_rate(rate);
  }
  host_.emit({event::AdapterChanged{*adapter, event::Action::kAdd}});
}

Status Chassis::discover(std::uint64_t serial, bool is_first) {
  Installed& installed = installed_.at(serial);
  make_adapter(installed);
  const AdapterPtr adapter = installed.adapter;
  serial_of_[adapter.get()] = serial;
  for (std::size_t at = 0; at < installed.connections.size(); ++at) {
    const Connection& connection = installed.connections[at];
    Port& port = *adapter->ports()[at];
    if (connection.cable != port.cable().goal()) port.set_link(connection.cable);
    port.set_module(connection.module);
  }

  const PciFunctionPtr& function = adapter->function();
  if (!function)
    return adapter->parent() && !adapter->parent()->binding().is_bound()
               ? Status()
               : adapter->binding().bind();
  if (function->physical() && !function->physical()->spec().configured_vfs)
    TRY(function->set_vf_settings(unconfigured_vf(adapter->spec())));
  if (is_stub_driver(function->driver_override()))
    host_.pci_bus().load_driver(function->driver_override());
  if ((!is_first || function->spec().bound) && !function->matching_driver().empty())
    TRY(adapter->binding().bind());
  return adapter->bond() != nullptr ? adapter->bond()->enslave(adapter) : Status();
}

void Chassis::forget(const AdapterPtr& adapter) {
  const auto entry = serial_of_.extract(adapter.get());
  if (!entry) return;
  static_cast<void>(adapter->binding().unbind());
  for (const AdapterPtr& each : adapter->hosted()) forget(each);
  host_.inventory().remove_adapter(adapter);
  if (adapter->function()) host_.pci_bus().remove(adapter->function());
  host_.emit({event::AdapterChanged{*adapter, event::Action::kRemove}});

  Installed& installed = installed_.at(entry.mapped());
  installed.adapter = nullptr;
  installed.connections.clear();
  for (const auto& port : adapter->ports()) {
    installed.connections.push_back({port->cable().goal(), port->rate(), port->causes().module});
    // Open files may keep the adapter alive, but its link must not go on training.
    port->plug_into(port->cable().spare());
  }
}

void Chassis::remove(const PciFunctionPtr& function) {
  if (function->is_gone()) return;
  if (!function->is_bridge()) return forget(function->adapter());
  for (const PciFunctionPtr& child : function->behind()) {
    if (!child->physical()) remove(child);
  }
  host_.pci_bus().remove(function);
}

void Chassis::unplug(const AdapterPtr& adapter) {
  const auto entry = serial_of_.find(adapter.get());
  if (entry == serial_of_.end()) return;
  const std::uint64_t serial = entry->second;
  forget(adapter);
  uninstall(serial);
}

void Chassis::uninstall(std::uint64_t serial) {
  for (const std::uint64_t hosted : std::vector(installed_.at(serial).hosted)) uninstall(hosted);
  const Installed installed = std::move(installed_.extract(serial).mapped());
  if (installed.parent) std::erase(installed_.at(*installed.parent).hosted, serial);
  if (installed.kind == AdapterKind::kSubfunction)
    host_.auxiliary_bus().give_back(installed.spec->pci.value().driver,
                                    installed.subfunction_number);
  ports_ -= installed.spec->ports.size();
  if (installed.kind != AdapterKind::kBond)
    identities_.release(*installed.spec, installed.identity);
  if (installed.location) slots_.give_back(*installed.location);
}

Status Chassis::empty(RealTime deadline) {
  // The last adapter goes first, so that no adapter outlasts its parent.
  while (!installed_.empty()) {
    const auto& [serial, installed] = *installed_.rbegin();
    if (const AdapterPtr adapter = installed.adapter) {
      if (adapter->function() && adapter->function()->physical())
        adapter->function()->physical()->sriov().remove_vfs();
      unplug(adapter);
    } else {
      uninstall(serial);
    }
    if (RealTime::clock::now() >= deadline) return Error::parked();
  }
  identities_ = IdentitySource(host_.spec(), host_.world().lids);
  return {};
}

void Chassis::rescan() {
  for (const auto& [serial, installed] : installed_) {
    // A function whose probe fails is found all the same, and stays unbound.
    if (!installed.adapter) static_cast<void>(discover(serial, false));
  }
}

}  // namespace hcafs::hw
