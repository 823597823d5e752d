#include "hw/host/inventory.h"

#include "hw/host/adapter.h"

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

}  // namespace

std::vector<DevicePtr> Inventory::devices() const { return values_of(now_.by_index); }

DevicePtr Inventory::indexed_device(std::uint32_t index) const {
  return value_in(now_.by_index, index);
}

DevicePtr Inventory::verbs_device(std::uint32_t number) const {
  return value_in(now_.by_verbs, number);
}

std::optional<DevicePort> Inventory::mad_port(std::uint32_t number) const {
  DevicePort port = value_in(now_.by_mad, number);
  return port.device ? std::optional(std::move(port)) : std::nullopt;
}

std::vector<std::string> Inventory::driver_nodes() const { return values_of(now_.driver_node_of); }

std::vector<NetdevPtr> Inventory::netdevs() const { return values_of(now_.by_ifindex); }

std::vector<NetdevPtr> Inventory::ipoib_children() const { return values_of(now_.ipoib_children); }

NetdevPtr Inventory::indexed_netdev(std::uint32_t ifindex) const {
  return value_in(now_.by_ifindex, ifindex);
}

SensorsPtr Inventory::sensors(std::uint32_t number) const { return value_in(now_.sensors, number); }

void Inventory::reserve_names(const DeviceSpec& spec) {
  if (spec.rdma) now_.devices.reserve(spec.name);
  for (const PortSpecPtr& port : spec.ports) now_.netdevs.reserve(port->netdev);
}

void Inventory::end_reservations() {
  now_.devices.end_reservations();
  now_.netdevs.end_reservations();
  // Programs that are running already may have no supervisor to guard a new clash of names.
  for (const std::string& name : machine_.interfaces) {
    if (!has_used_netdev_name(name)) now_.netdevs.reserve(name);
  }
}

Status Inventory::check_names(const DeviceSpec& spec) const {
  if (spec.rdma && device(spec.name))
    return failure(EEXIST, "duplicate device name {}", quoted_excerpt(spec.name));
  std::set<std::string_view> stated;
  for (const PortSpecPtr& port : spec.ports) {
    if (port->netdev.empty() || port->netdev.find('%') != std::string::npos) continue;
    if (netdev(port->netdev) || !stated.insert(port->netdev).second)
      return failure(EEXIST, "duplicate netdev name {}", quoted_excerpt(port->netdev));
  }
  return {};
}

void Inventory::add_adapter(const AdapterPtr& adapter) {
  now_.rdma_drivers.insert(adapter->spec().driver);
  if (!adapter->function()) now_.adapters_without_function.push_back(adapter);
}

void Inventory::remove_adapter(const AdapterPtr& adapter) {
  adapter->mark_gone();
  std::erase(now_.adapters_without_function, adapter);
}

// hfi1 names both the device and the node after its unit number.
void Inventory::add_driver_node(const DevicePtr& device) {
  const std::string name = device->name();
  const std::string prefix = device->spec().driver + '_';
  const bool is_unit = parse_index(name, prefix) && !now_.driver_nodes.find(name);
  const std::string node = is_unit ? name : *now_.driver_nodes.choose(prefix + "%d");
  now_.driver_nodes.add(node, device);
  now_.driver_node_of[device->numbers().index] = node;
}

Result<DevicePtr> Inventory::add_device(const AdapterPtr& adapter, DeviceSpecPtr spec) {
  const std::string name = TRY(now_.devices.choose(spec->name));
  Device::Numbers numbers{.index = now_.registrations++};
  if (spec->verbs_abi) numbers.verbs = now_.verbs_numbers.take();
  for (const PortNumber port : spec->port_numbers()) {
    const Transport transport = spec->transport(port);
    if (transport == Transport::kInfiniBand || transport == Transport::kRoce)
      numbers.mad[port] = now_.mad_numbers.take();
  }
  auto device = std::make_shared<Device>(adapter, std::move(spec), name, std::move(numbers));
  if (const auto verbs = device->numbers().verbs)
    now_.by_verbs.emplace_hint(now_.by_verbs.end(), *verbs, device);
  for (const auto& [port, number] : device->numbers().mad)
    now_.by_mad.emplace_hint(now_.by_mad.end(), number, DevicePort{device, port});
  now_.by_index.emplace_hint(now_.by_index.end(), device->numbers().index, device);
  now_.devices.add(name, device);
  if (device->spec().driver_node) add_driver_node(device);
  return device;
}

void Inventory::remove_device(Device& device) {
  device.mark_gone();
  const Device::Numbers& numbers = device.numbers();
  now_.by_index.erase(numbers.index);
  now_.devices.remove(device.name());
  if (const auto node = now_.driver_node_of.extract(numbers.index))
    now_.driver_nodes.remove(node.mapped());
  if (numbers.verbs) {
    now_.by_verbs.erase(*numbers.verbs);
    now_.verbs_numbers.give_back(*numbers.verbs);
  }
  for (const auto& [port, number] : numbers.mad) {
    now_.by_mad.erase(number);
    now_.mad_numbers.give_back(number);
  }
}

Result<NetdevPtr> Inventory::add_netdev(const std::string& pattern,
                                        const std::function<NetdevPtr(const NetdevNaming&)>& make) {
  const std::string name = TRY(now_.netdevs.choose(pattern));
  NetdevPtr netdev = make({name, machine_.first_ifindex + now_.netdev_registrations++});
  now_.by_ifindex.emplace_hint(now_.by_ifindex.end(), netdev->ifindex(), netdev);
  if (netdev->is_child()) now_.ipoib_children[netdev->ifindex()] = netdev;
  if (netdev->is_ipoib()) now_.netdev_modules.insert("ib_ipoib");
  if (netdev->is_bond()) now_.netdev_modules.insert("bonding");
  now_.netdevs.add(name, netdev);
  used_netdev_names_.insert(name);
  return netdev;
}

void Inventory::remove_netdev(Netdev& netdev) {
  netdev.mark_gone();
  now_.netdevs.remove(netdev.name());
  now_.by_ifindex.erase(netdev.ifindex());
  now_.ipoib_children.erase(netdev.ifindex());
}

Status Inventory::rename_netdev(const std::string& former, const std::string& name) {
  TRY(now_.netdevs.rename(former, name));
  used_netdev_names_.insert(name);
  return {};
}

SensorsPtr Inventory::add_sensors(const AdapterPtr& adapter) {
  const std::uint32_t number = machine_.first_hwmon + now_.sensor_numbers.take();
  return now_.sensors[number] = std::make_shared<Sensors>(adapter, number);
}

void Inventory::remove_sensors(Sensors& sensors) {
  sensors.mark_gone();
  now_.sensor_numbers.give_back(sensors.number - machine_.first_hwmon);
  now_.sensors.erase(sensors.number);
}

}  // namespace hcafs::hw
