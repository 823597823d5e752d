#include "hw/host/adapter.h"

#include "hw/host/bond.h"
#include "hw/host/device.h"
#include "hw/host/host.h"
#include "hw/host/netdev.h"
#include "hw/host/pci_function.h"
#include "hw/util/text.h"

namespace hcafs::hw {
namespace {

// What udev calls a virtual function's netdev: ens0v1 for the second one of ens0np0. It is empty if
// the port does not ask for such a name, or if the kernel would not take it.
std::string name_after_pf(const Adapter& adapter, PortNumber port) {
  const PciFunctionPtr& vf = adapter.function();
  if (!adapter.spec().port(port).named_after_pf || !vf || !vf->physical()) return {};
  const PciFunction& physical = *vf->physical();
  const NetdevPtr parent = physical.adapter()->netdev(port);
  if (!parent) return {};
  std::string name = parent->name();
  // The name of a physical function ends with that of its port, such as np0.
  if (const std::size_t suffix = name.rfind("np");
      suffix != std::string::npos && suffix > 0 && parse_digits(name.substr(suffix - 1, 1)) &&
      parent->phys_port_name() && parse_digits(std::string_view(name).substr(suffix + 2)))
    name.resize(suffix);
  const std::uint32_t first = physical.address().devfn + physical.sriov().offset();
  name += fmt::format("v{}", vf->address().devfn - first);
  return check_netdev_name(name) ? name : std::string();
}

}  // namespace

Adapter::Adapter(Host& host, DeviceSpecPtr spec, Identity identity, Placement placement)
    : host_(host),
      spec_(std::move(spec)),
      factory_identity_(identity),
      identity_(std::move(identity)),
      placement_(std::move(placement)),
      plugged_(world().clock.now()) {
  ports_.reserve(spec_->ports.size());
  for (const PortNumber number : spec_->port_numbers())
    ports_.push_back(std::make_unique<Port>(*this, number));
}

World& Adapter::world() const { return host_.world(); }

std::string Adapter::label() const {
  if (const DevicePtr registered = device()) return registered->name();
  return underlying_function() ? to_string(underlying_function()->address()) : spec_->model;
}

void Adapter::set_firmware(const std::string& version) const {
  underlying_function()->set_firmware(version);
  host_.emit({event::FirmwareChanged{*this}});
}

std::string Adapter::fw_ver() const {
  const PciFunctionPtr& hardware = underlying_function();
  return hardware ? hardware->card().firmware.value_or(spec_->fw_ver) : spec_->fw_ver;
}

void Adapter::take_identity(const VfSettings& settings) {
  identity_ = factory_identity_;
  if (settings.mac) identity_.node_guid = *settings.mac == Mac() ? Guid() : settings.mac->eui64();
  identity_.node_guid = settings.node_guid.value_or(identity_.node_guid);
  if (!settings.mac && !settings.port_guid) return;
  for (PortIdentity& port : identity_.ports) {
    port.guid = settings.port_guid.value_or(port.guid);
    // If the MAC is unassigned, the driver makes up a locally administered one.
    if (settings.mac)
      port.mac = *settings.mac != Mac() ? *settings.mac : Mac{port.mac.value | 2ULL << 40};
  }
  for (const auto& port : ports_) port->follow_identity();
}

bool Adapter::is_physical() const { return function() && function()->is_physical(); }

AdapterPtr Adapter::physical() const {
  if (kind() == AdapterKind::kBond) return nullptr;
  return function() && function()->physical() ? function()->physical()->adapter() : parent();
}

std::vector<AdapterPtr> Adapter::hosted() const {
  std::vector<AdapterPtr> present;
  for (const auto& weak : hosted_) {
    if (AdapterPtr each = weak.lock(); each && !each->is_gone()) present.push_back(std::move(each));
  }
  return present;
}

void Adapter::add_hosted(const AdapterPtr& adapter) {
  std::erase_if(hosted_, [](const auto& each) { return each.expired(); });
  hosted_.push_back(adapter);
}

std::string Adapter::subfunction_name() const {
  return fmt::format("{}.sf.{}", spec_->pci.value().driver, placement_.number);
}

Bond* Adapter::bond() const {
  return spec_->bond && underlying_function() ? &underlying_function()->bond() : nullptr;
}

bool Adapter::is_leg() const {
  return function() && bond() != nullptr && !bond()->has_released(*this);
}

AdapterPtr Adapter::master() const { return is_leg() ? bond()->master() : nullptr; }

std::vector<AdapterPtr> Adapter::legs() const {
  return kind() == AdapterKind::kBond ? bond()->legs() : std::vector<AdapterPtr>();
}

bool Adapter::offers_rdma() const {
  return bond() != nullptr ? bond()->is_split() != (kind() == AdapterKind::kBond) : spec_->rdma;
}

AdapterPtr Adapter::rdma_owner() {
  AdapterPtr bond = device() ? nullptr : master();
  return bond ? bond : shared_from_this();
}

std::vector<DevicePtr> Adapter::devices_with_addresses() const {
  if (DevicePtr own = device()) return {std::move(own)};
  std::vector<DevicePtr> devices;
  for (const AdapterPtr& leg : legs()) {
    if (DevicePtr each = leg->device()) devices.push_back(std::move(each));
  }
  return devices;
}

Meters Adapter::meters(std::optional<PortNumber> port) const {
  Meters meters{.time = world().clock.now()};
  meters.values[meter("seconds")] =
      static_cast<UInt128>((meters.time - plugged_) / std::chrono::seconds(1));
  if (port) {
    this->port(*port).traffic().add_to(meters);
  } else {
    for (const auto& each : ports_) each->traffic().add_to(meters);
  }
  return meters;
}

NetdevPtr Adapter::netdev(PortNumber port) const {
  const auto found = netdevs_.find(port);
  return found != netdevs_.end() ? found->second.lock() : nullptr;
}

std::vector<NetdevPtr> Adapter::netdevs() const {
  std::vector<NetdevPtr> present;
  for (const auto& [port, weak] : netdevs_) {
    if (NetdevPtr each = weak.lock()) present.push_back(std::move(each));
  }
  return present;
}

Status Adapter::register_device(DeviceSpecPtr spec) {
  const DevicePtr added = TRY(host_.inventory().add_device(shared_from_this(), std::move(spec)));
  device_ = added;
  host_.emit({event::DeviceAdded{added}});
  return {};
}

void Adapter::unregister_device() {
  const DevicePtr removed = std::exchange(device_, {}).lock();
  if (!removed) return;
  former_name_ = removed->name();
  host_.inventory().remove_device(*removed);
  host_.emit({event::DeviceRemoved{removed}});
}

Status Adapter::register_netdev(PortNumber port) {
  Inventory& inventory = host_.inventory();
  const std::string preferred = name_after_pf(*this, port);
  const bool is_free = !preferred.empty() && !inventory.netdev(preferred);
  const NetdevPtr added = TRY(inventory.add_netdev(
      is_free ? preferred : spec_->port(port).netdev, [&](const NetdevNaming& naming) {
        return std::make_shared<Netdev>(naming, shared_from_this(), port, !netdevs_.contains(port));
      }));
  netdevs_[port] = added;
  host_.emit({event::NetdevAdded{*added}});
  return {};
}

Status Adapter::register_netdevs(LinkLayer layer) {
  for (const PortNumber port : spec_->port_numbers()) {
    if (spec_->port(port).link_layer != layer || spec_->port(port).netdev.empty()) continue;
    if (Status outcome = register_netdev(port); !outcome) {
      unregister_netdevs(layer);
      return outcome;
    }
  }
  return {};
}

void Adapter::unregister_netdevs(LinkLayer layer) {
  for (const NetdevPtr& removed : netdevs()) {
    if (removed->spec().link_layer != layer) continue;
    netdevs_[removed->port().number()].reset();
    host_.inventory().remove_netdev(*removed);
    host_.emit({event::NetdevRemoved{*removed}});
  }
}

void Adapter::register_sensors() {
  if (spec_->hwmon.empty() || !is_physical()) return;
  const SensorsPtr added = host_.inventory().add_sensors(shared_from_this());
  sensors_ = added;
  host_.emit({event::SensorsChanged{*added, event::Action::kAdd}});
}

void Adapter::unregister_sensors() {
  const SensorsPtr removed = std::exchange(sensors_, {}).lock();
  if (!removed) return;
  host_.inventory().remove_sensors(*removed);
  host_.emit({event::SensorsChanged{*removed, event::Action::kRemove}});
}

}  // namespace hcafs::hw
