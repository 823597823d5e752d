#include "hw/host/inventory.h"

#include <algorithm>

namespace hcafs::hw {
namespace {

template <typename Map>
auto values_of(const Map& map) {
  std::vector<typename Map::mapped_type> values;
  values.reserve(map.size());
  for (const auto& [key, value] : map) values.push_back(value);
  return values;
}

template <typename Map>
auto value_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type() : found->second;
}

// What udev calls a virtual function's netdev: ens0v1 for the second one of ens0np0. Empty if the
// port does not ask for that, or the kernel would not take the name.
std::string name_after_pf(const PciFunction& function, PortNumber port) {
  const auto& location = function.pci();
  if (!function.spec().port(port).named_after_pf || !location || !location->physical) return {};
  const PciFunction& physical = *location->physical;
  const NetdevPtr parent = physical.netdev(port);
  if (!parent) return {};
  std::string name = parent->name();
  if (const auto port_name = parent->phys_port_name();
      port_name && name.ends_with('n' + *port_name))
    name.resize(name.size() - port_name->size() - 1);
  const std::uint32_t first = physical.pci().value().address.devfn + physical.vf_offset();
  name += fmt::format("v{}", location->address.devfn - first);
  return check_netdev_name(name) ? name : std::string();
}

}  // namespace

std::vector<DevicePtr> Inventory::devices() const {
  return state_.with([](const State& state) { return values_of(state.by_index); });
}

DevicePtr Inventory::indexed_device(std::uint32_t index) const {
  return state_.with([&](const State& state) { return value_in(state.by_index, index); });
}

DevicePtr Inventory::device(std::string_view name) const {
  return state_.with([&](const State& state) { return state.devices.find(name); });
}

DevicePtr Inventory::verbs_device(std::uint32_t number) const {
  return state_.with([&](const State& state) { return value_in(state.by_verbs, number); });
}

std::optional<DevicePort> Inventory::mad_port(std::uint32_t number) const {
  DevicePort port = state_.with([&](const State& state) { return value_in(state.by_mad, number); });
  return port.device ? std::optional(std::move(port)) : std::nullopt;
}

std::vector<std::string> Inventory::driver_nodes() const {
  return state_.with([](const State& state) { return values_of(state.driver_node_of); });
}

DevicePtr Inventory::driver_node(std::string_view name) const {
  return state_.with([&](const State& state) { return state.driver_nodes.find(name); });
}

std::vector<NetdevPtr> Inventory::netdevs() const {
  return state_.with([](const State& state) { return values_of(state.by_ifindex); });
}

NetdevPtr Inventory::indexed_netdev(std::uint32_t ifindex) const {
  return state_.with([&](const State& state) { return value_in(state.by_ifindex, ifindex); });
}

SensorsPtr Inventory::sensors(std::uint32_t number) const {
  return state_.with([&](const State& state) { return value_in(state.sensors, number); });
}

std::vector<std::string> Inventory::rdma_drivers() const {
  return state_.with([](const State& state) {
    return std::vector(state.rdma_drivers.begin(), state.rdma_drivers.end());
  });
}

NetdevPtr Inventory::netdev(std::string_view name) const {
  return state_.with([&](const State& state) { return state.netdevs.find(name); });
}

std::vector<PciFunctionPtr> Inventory::functions() const {
  return state_.with([](const State& state) { return values_of(state.functions); });
}

PciFunctionPtr Inventory::function(PciAddress address) const {
  return state_.with([&](const State& state) { return value_in(state.functions, address); });
}

std::vector<PciFunctionPtr> Inventory::software_functions() const {
  return state_.with([](const State& state) { return state.software_functions; });
}

std::vector<PciFunctionPtr> Inventory::adapters() const {
  std::vector<PciFunctionPtr> all = functions();
  std::erase_if(all, [](const PciFunctionPtr& function) { return function->is_bridge(); });
  for (PciFunctionPtr& function : software_functions()) all.push_back(std::move(function));
  return all;
}

std::vector<PciAddress> Inventory::roots() const {
  return state_.with([](const State& state) {
    std::vector<PciAddress> found;
    for (auto entry = state.children.lower_bound({true, {}}); entry != state.children.end();
         ++entry) {
      found.push_back(entry->first.second);
    }
    return found;
  });
}

std::vector<PciFunctionPtr> Inventory::children_of(const Parent& parent) const {
  return state_.with([&](const State& state) {
    std::vector<PciFunctionPtr> found;
    for (const PciAddress address : value_in(state.children, parent))
      found.push_back(state.functions.at(address));
    return found;
  });
}

std::vector<PciFunctionPtr> Inventory::on_root(PciAddress root) const {
  return children_of({true, root});
}

std::vector<PciFunctionPtr> Inventory::behind(PciAddress bridge) const {
  return children_of({false, bridge});
}

std::vector<std::string> Inventory::pci_drivers() const {
  return state_.with([](const State& state) {
    return std::vector(state.pci_drivers.begin(), state.pci_drivers.end());
  });
}

void Inventory::reserve_names(const DeviceSpec& spec) {
  state_.with([&](State& state) {
    if (spec.rdma) state.devices.reserve(spec.name);
    for (const PortSpecPtr& port : spec.ports) state.netdevs.reserve(port->netdev);
  });
}

void Inventory::end_reservations() {
  state_.with([](State& state) {
    state.devices.end_reservations();
    state.netdevs.end_reservations();
  });
}

Status Inventory::check_names(const DeviceSpec& spec) const {
  if (spec.rdma && device(spec.name))
    return failure(EEXIST, "duplicate device name {}", quoted_excerpt(spec.name));
  std::set<std::string_view> stated;
  for (const PortSpecPtr& port : spec.ports) {
    if (port->netdev.empty() || port->netdev.find('%') != std::string::npos) continue;
    if (netdev(port->netdev) || !stated.insert(port->netdev).second) {
      return failure(EEXIST, "duplicate netdev name {}", quoted_excerpt(port->netdev));
    }
  }
  return {};
}

Inventory::Parent Inventory::parent_of(const PciLocation& location) {
  if (location.bridge) return {false, location.bridge->pci().value().address};
  return {true, {location.address.domain, location.address.bus, 0}};
}

void Inventory::add_pci_driver(const std::string& name) {
  state_.with([&](State& state) { state.pci_drivers.insert(name); });
}

void Inventory::add_function(const PciFunctionPtr& function) {
  const auto& location = function->pci();
  state_.with([&](State& state) {
    if (!function->is_bridge()) state.rdma_drivers.insert(function->spec().driver);
    if (!location) return state.software_functions.push_back(function);
    state.functions.emplace(location->address, function);
    state.children[parent_of(*location)].insert(location->address);
    state.pci_drivers.insert(function->spec().pci.value().driver);
  });
  world_.emit({event::FunctionChanged{*function, event::Action::kAdd}});
}

void Inventory::remove_function(const PciFunctionPtr& function) {
  function->mark_gone();
  const auto& location = function->pci();
  state_.with([&](State& state) {
    if (!location) {
      std::erase(state.software_functions, function);
      return;
    }
    state.functions.erase(location->address);
    const auto siblings = state.children.find(parent_of(*location));
    siblings->second.erase(location->address);
    if (siblings->second.empty()) state.children.erase(siblings);
  });
  world_.emit({event::FunctionChanged{*function, event::Action::kRemove}});
}

// hfi1 names both the device and the node after its unit number.
void Inventory::add_driver_node(State& state, const DevicePtr& device, const std::string& name) {
  const std::string prefix = device->spec().driver + '_';
  const bool is_unit = parse_index(name, prefix) && !state.driver_nodes.find(name);
  const std::string node = is_unit ? name : *state.driver_nodes.choose(prefix + "%d");
  state.driver_nodes.add(node, device);
  state.driver_node_of[device->numbers().index] = node;
}

Status Inventory::register_device(const PciFunctionPtr& function, DeviceSpecPtr spec) {
  const DevicePtr added = TRY(state_.with([&](State& state) -> Result<DevicePtr> {
    const std::string chosen = TRY(state.devices.choose(spec->name));
    Device::Numbers numbers{.index = state.registrations++};
    if (spec->verbs_abi) numbers.verbs = state.verbs_numbers.take();
    for (const PortNumber port : spec->port_numbers()) {
      const Transport transport = spec->transport(port);
      if (transport == Transport::kInfiniBand || transport == Transport::kRoce)
        numbers.mad[port] = state.mad_numbers.take();
    }
    auto device = std::make_shared<Device>(function, std::move(spec), chosen, std::move(numbers),
                                           function->former_name().empty());
    if (const auto verbs = device->numbers().verbs) state.by_verbs[*verbs] = device;
    for (const auto& [port, number] : device->numbers().mad) state.by_mad[number] = {device, port};
    state.by_index[device->numbers().index] = device;
    state.devices.add(chosen, device);
    if (device->spec().driver_node) add_driver_node(state, device, chosen);
    function->attached_.with([&](PciFunction::Attached& now) { now.device = device; });
    return device;
  }));
  world_.emit({event::DeviceAdded{added}});
  return {};
}

void Inventory::unregister_device(PciFunction& function) {
  const DevicePtr device = function.device();
  if (!device) return;
  device->mark_gone();
  const std::string name = device->name();
  state_.with([&](State& state) {
    function.attached_.with([&](PciFunction::Attached& now) {
      now.device.reset();
      now.former_name = name;
    });
    state.by_index.erase(device->numbers().index);
    state.devices.remove(name);
    if (const auto node = state.driver_node_of.extract(device->numbers().index))
      state.driver_nodes.remove(node.mapped());
    if (const auto verbs = device->numbers().verbs) {
      state.by_verbs.erase(*verbs);
      state.verbs_numbers.give_back(*verbs);
    }
    for (const auto& [port, number] : device->numbers().mad) {
      state.by_mad.erase(number);
      state.mad_numbers.give_back(number);
    }
  });
  world_.emit({event::DeviceRemoved{device}});
}

Status Inventory::rename(const DevicePtr& device, const std::string& name) {
  TRY(check_device_name(name));
  const std::string before = device->name();
  if (device->is_gone()) return failure(ENODEV, "{} is gone", before);
  if (name == before) return {};
  TRY(state_.with([&](State& state) -> Status {
    TRY(state.devices.choose(name));
    state.devices.remove(before);
    state.devices.add(name, device);
    device->name_.set(name);
    return {};
  }));
  world_.emit({event::DeviceRenamed{*device, before}});
  return {};
}

Status Inventory::rename(const NetdevPtr& netdev, const std::string& name) {
  TRY(check_netdev_name(name));
  const std::string before = netdev->name();
  if (name == before) return {};
  TRY(state_.with([&](State& state) -> Status {
    TRY(state.netdevs.choose(name));
    state.netdevs.remove(before);
    state.netdevs.add(name, netdev);
    netdev->state_.with([&](Netdev::State& own) { own.name = name; });
    return {};
  }));
  world_.emit({event::NetdevRenamed{*netdev, before}});
  return {};
}

Status Inventory::register_netdev(const PciFunctionPtr& function, PortNumber port) {
  const DeviceSpec& spec = function->spec();
  const std::string preferred = name_after_pf(*function, port);
  const NetdevPtr added = TRY(state_.with([&](State& state) -> Result<NetdevPtr> {
    const bool is_free = !preferred.empty() && !state.netdevs.find(preferred);
    const std::string name =
        TRY(state.netdevs.choose(is_free ? preferred : spec.port(port).netdev));
    const bool is_first = function->attached_.with(
        [&](PciFunction::Attached& now) { return now.had_netdev.insert(port).second; });
    auto netdev = std::make_shared<Netdev>(
        function, port, name, world_.spec.machine.first_ifindex + state.netdev_registrations++,
        is_first);
    state.by_ifindex[netdev->ifindex()] = netdev;
    if (netdev->is_ipoib()) state.rdma_drivers.insert("ipoib");
    if (function->role() == Role::kBond) state.rdma_drivers.insert("bonding");
    state.netdevs.add(name, netdev);
    function->attached_.with([&](PciFunction::Attached& now) {
      now.netdevs.resize(spec.ports.size());
      now.netdevs[port - spec.first_port()] = netdev;
    });
    return netdev;
  }));
  world_.emit({event::NetdevAdded{*added}});
  return {};
}

Status Inventory::register_netdevs(const PciFunctionPtr& function, LinkLayer layer) {
  const DeviceSpec& spec = function->spec();
  for (const PortNumber port : spec.port_numbers()) {
    if (spec.port(port).link_layer != layer || spec.port(port).netdev.empty()) continue;
    if (Status outcome = register_netdev(function, port); !outcome) {
      unregister_netdevs(*function, layer);
      return outcome;
    }
  }
  return {};
}

void Inventory::unregister_netdevs(PciFunction& function, LinkLayer layer) {
  for (const NetdevPtr& netdev : function.netdevs()) {
    if (netdev->spec().link_layer != layer) continue;
    netdev->mark_gone();
    state_.with([&](State& state) {
      function.attached_.with([&](PciFunction::Attached& now) {
        now.netdevs[netdev->port() - function.spec().first_port()].reset();
      });
      state.netdevs.remove(netdev->name());
      state.by_ifindex.erase(netdev->ifindex());
    });
    world_.emit({event::NetdevRemoved{*netdev}});
  }
}

void Inventory::register_sensors(const PciFunctionPtr& function) {
  if (function->spec().hwmon.empty() || !function->is_physical()) return;
  const SensorsPtr added = state_.with([&](State& state) {
    const auto sensors = std::make_shared<Sensors>(
        function, world_.spec.machine.first_hwmon + state.sensor_numbers.take());
    function->attached_.with([&](PciFunction::Attached& now) { now.sensors = sensors; });
    return state.sensors[sensors->number] = sensors;
  });
  world_.emit({event::SensorsChanged{*added, event::Action::kAdd}});
}

void Inventory::unregister_sensors(PciFunction& function) {
  const SensorsPtr sensors = function.sensors();
  if (!sensors) return;
  sensors->mark_gone();
  state_.with([&](State& state) {
    function.attached_.with([](PciFunction::Attached& now) { now.sensors.reset(); });
    state.sensors.erase(sensors->number);
    state.sensor_numbers.give_back(sensors->number - world_.spec.machine.first_hwmon);
  });
  world_.emit({event::SensorsChanged{*sensors, event::Action::kRemove}});
}

}  // namespace hcafs::hw
