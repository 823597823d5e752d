#include "fs/control/select.h"

#include <algorithm>
#include <set>

#include "fs/control/select_host.h"

namespace hcafs::fs {
namespace {

// Each of these looks on one host.

Result<std::vector<hw::AdapterPtr>> adapters_on(const CommandTarget& target,
                                                const std::string& pattern) {
  const hw::Inventory& inventory = target.host.inventory();
  if (const hw::DevicePtr device = inventory.device(pattern)) return std::vector{device->adapter()};
  if (const auto address = hw::parse_pci_address(pattern)) {
    const hw::PciFunctionPtr function = target.host.pci_bus().find(*address);
    if (function && !function->is_bridge()) return std::vector{function->adapter()};
    return failure(ENOENT, "there is no adapter at {}", to_string(*address));
  }
  std::vector<std::string> names;
  for (const hw::DevicePtr& device : inventory.devices()) names.push_back(device->name());
  std::vector<hw::AdapterPtr> selected;
  for (const std::string& name : matching(pattern, names))
    selected.push_back(inventory.device(name)->adapter());
  if (selected.empty() && pattern.find(':') != std::string::npos) {
    for (const hw::PciFunctionPtr& function : target.host.pci_bus().functions()) {
      if (!function->is_bridge() &&
          !matching(pattern, std::vector{to_string(function->address())}).empty())
        selected.push_back(function->adapter());
    }
  }
  if (selected.empty()) return unknown("device", pattern, names, ENOENT);
  return selected;
}

Result<std::vector<hw::AdapterPtr>> hardware_on(const CommandTarget& target,
                                                const std::string& pattern) {
  auto selected = adapters_on(target, pattern);

  auto all = selected ? *selected : std::vector<hw::AdapterPtr>();
  for (const hw::AdapterPtr& adapter : target.host.adapters()) {
    const std::string former = adapter->device() ? "" : adapter->former_name();
    if (!former.empty() && (former == pattern || !matching(pattern, std::vector{former}).empty()) &&
        std::find(all.begin(), all.end(), adapter) == all.end())
      all.push_back(adapter);
  }
  if (all.empty()) return selected;
  return with_own_hardware(all);
}

Result<std::vector<hw::Port*>> ports_on(const CommandTarget& target, const std::string& pattern) {
  const hw::Inventory& inventory = target.host.inventory();
  if (const hw::NetdevPtr netdev = inventory.netdev(pattern); netdev && !inventory.device(pattern))
    return std::vector{&netdev->port()};
  const std::size_t slash = pattern.find('/');
  const std::string port_pattern = slash == std::string::npos ? "*" : pattern.substr(slash + 1);
  std::vector<hw::Port*> ports;
  for (const hw::AdapterPtr& adapter : TRY(adapters_on(target, pattern.substr(0, slash)))) {
    const hw::DeviceSpec& spec = adapter->spec();
    if (const auto number = parse_index(port_pattern)) {
      if (spec.has_port(*number)) ports.push_back(&adapter->port(*number));
      continue;
    }
    for (const hw::PortNumber number : spec.port_numbers()) {
      if (!matching(port_pattern, std::vector{std::to_string(number)}).empty())
        ports.push_back(&adapter->port(number));
    }
  }
  if (ports.empty()) return failure(ENOENT, "no port matches {}", quoted_excerpt(pattern));
  return ports;
}

Result<std::vector<hw::NetdevPtr>> netdevs_on(const CommandTarget& target,
                                              const std::string& pattern) {
  const hw::Inventory& inventory = target.host.inventory();
  if (hw::NetdevPtr netdev = inventory.netdev(pattern)) return std::vector{std::move(netdev)};
  std::vector<std::string> names;
  for (const hw::NetdevPtr& netdev : inventory.netdevs()) names.push_back(netdev->name());
  std::sort(names.begin(), names.end());
  std::vector<hw::NetdevPtr> selected;
  for (const std::string& name : matching(pattern, names))
    selected.push_back(inventory.netdev(name));
  if (selected.empty()) return unknown("netdev", pattern, names, ENOENT);
  return selected;
}

Result<std::vector<DentryPtr>> dentries_on(const CommandTarget& target,
                                           const std::string& pattern) {
  if (pattern.empty()) return invalid("the path is empty");
  return expand(TRY(resolve(target.root, "sys/class/infiniband")), pattern);
}

// `find(host, name)` returns an optional. A name with no host in front is looked for only on the
// command's own host, since it may yet mean something else there.
template <typename T, typename Find>
std::vector<T> exact_matches(Context& context, const std::string& name, Find find) {
  const auto on_host = [&](const CommandTarget& target,
                           const std::string& own) -> Result<std::vector<T>> {
    if (const std::optional<T> found = find(target.host, own)) return std::vector{*found};
    return Error{ENOENT, {}};
  };
  auto found = name.find(':') == std::string::npos ? on_host(context, name)
                                                   : select_on_hosts(context, name, on_host);
  return found ? std::move(found).take() : std::vector<T>();
}

}  // namespace

Result<std::vector<hw::AdapterPtr>> select_adapters(Context& context, const std::string& pattern) {
  return select_on_hosts(context, pattern, adapters_on);
}

std::vector<hw::AdapterPtr> with_own_hardware(const std::vector<hw::AdapterPtr>& adapters) {
  std::vector<hw::AdapterPtr> all;
  std::set<const hw::Adapter*> seen;
  for (const hw::AdapterPtr& each : adapters) {
    const hw::AdapterPtr& own =
        each->parent() && each->kind() != hw::AdapterKind::kSubfunction ? each->parent() : each;
    if (seen.insert(own.get()).second) all.push_back(own);
  }
  return all;
}

Result<std::vector<hw::AdapterPtr>> select_hardware(Context& context, const std::string& pattern) {
  return select_on_hosts(context, pattern, hardware_on);
}

Result<hw::AdapterPtr> select_adapter(Context& context, const std::string& pattern) {
  return only_match(TRY(select_adapters(context, pattern)), pattern, "devices");
}

Result<std::vector<hw::Port*>> select_ports(Context& context, const std::string& pattern) {
  return select_on_hosts(context, pattern, ports_on);
}

Result<std::vector<hw::Port*>> select_cables(Context& context, const std::string& pattern) {
  std::vector<hw::Port*> cables;
  for (hw::Port* port : TRY(select_ports(context, pattern))) {
    for (const hw::AdapterPtr& leg : port->adapter().legs()) cables.push_back(&leg->port(1));
    if (port->adapter().kind() != hw::AdapterKind::kBond) cables.push_back(port);
  }
  if (cables.empty())
    return failure(ENODEV, "the bond {} has no member ports now", quoted_excerpt(pattern));
  return cables;
}

Result<std::vector<hw::NetdevPtr>> select_netdevs(Context& context, const std::string& pattern) {
  return select_on_hosts(context, pattern, netdevs_on);
}

std::vector<NamedAuxiliary> select_auxiliaries(Context& context, const std::string& name) {
  return exact_matches<NamedAuxiliary>(context, name, [](hw::Host& host, const std::string& own) {
    const hw::AuxiliaryDevicePtr device = host.auxiliary_bus().find(own);
    return device ? std::optional(NamedAuxiliary{&host.auxiliary_bus(), device}) : std::nullopt;
  });
}

std::vector<hw::PciFunctionPtr> select_bridges(Context& context, const std::string& name) {
  return exact_matches<hw::PciFunctionPtr>(
      context, name, [](hw::Host& host, const std::string& own) {
        const auto address = hw::parse_pci_address(own);
        const hw::PciFunctionPtr function = address ? host.pci_bus().find(*address) : nullptr;
        return function && function->is_bridge() ? std::optional(function) : std::nullopt;
      });
}

std::vector<hw::NetdevPtr> select_children(Context& context, const std::string& name) {
  return exact_matches<hw::NetdevPtr>(context, name, [](hw::Host& host, const std::string& own) {
    const hw::NetdevPtr netdev = host.inventory().netdev(own);
    return netdev && netdev->is_child() ? std::optional(netdev) : std::nullopt;
  });
}

Result<std::vector<DentryPtr>> select_dentries(Context& context, const std::string& pattern) {
  return select_on_hosts(context, pattern, dentries_on);
}

Result<hw::DevicePtr> device_of(const hw::Adapter& adapter) {
  if (hw::DevicePtr device = adapter.device()) return device;
  return failure(ENODEV, "{} has no RDMA device now", adapter.label());
}

std::string event_subject(const Dentry& dentry) {
  const std::string device = dentry.owner ? dentry.owner->device_name() : "";
  std::string path = dentry.path();
  const std::size_t inside = path.rfind("/infiniband/" + device + '/');
  if (!device.empty() && inside != std::string::npos)
    path.erase(0, inside + std::string_view("/infiniband/").size());
  return path;
}

}  // namespace hcafs::fs
