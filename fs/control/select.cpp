#include "fs/control/select.h"

#include <algorithm>
#include <set>

#include "fs/control/select_far.h"
#include "fs/sysfs/device_tree.h"

namespace hcafs::fs {

Result<std::vector<hw::PciFunctionPtr>> select_functions(Context& context,
                                                         const std::string& pattern) {
  const hw::Inventory& inventory = context.host.inventory();
  if (const hw::DevicePtr device = inventory.device(pattern))
    return std::vector{device->function()};
  if (const std::string own = TRY(with_own_name(context, pattern)); own != pattern)
    return select_functions(context, own);
  if (const auto address = hw::parse_pci_address(pattern)) {
    const hw::PciFunctionPtr function = inventory.function(*address);
    if (function && !function->is_bridge()) return std::vector{function};
    return failure(ENOENT, "there is no adapter at {}", to_string(*address));
  }
  std::vector<std::string> names;
  for (const hw::DevicePtr& device : inventory.devices()) names.push_back(device->name());
  std::vector<hw::PciFunctionPtr> selected;
  for (const std::string& name : matching(pattern, names))
    selected.push_back(inventory.device(name)->function());
  if (selected.empty() && pattern.find(':') != std::string::npos) {
    for (const std::string& name : matching(pattern, names_of(inventory.functions()))) {
      if (hw::PciFunctionPtr function = function_named(context.host, name); !function->is_bridge())
        selected.push_back(std::move(function));
    }
  }
  if (selected.empty()) return unknown("device", pattern, names, ENOENT);
  return selected;
}

std::vector<hw::PciFunctionPtr> with_own_hardware(
    const std::vector<hw::PciFunctionPtr>& functions) {
  std::vector<hw::PciFunctionPtr> all;
  std::set<const hw::PciFunction*> seen;
  for (const hw::PciFunctionPtr& each : functions) {
    const hw::PciFunctionPtr& own =
        each->hosting().parent && !each->spec().sfnum ? each->hosting().parent : each;
    if (seen.insert(own.get()).second) all.push_back(own);
  }
  return all;
}

Result<std::vector<hw::PciFunctionPtr>> select_hardware(Context& context,
                                                        const std::string& pattern) {
  auto selected = select_functions(context, pattern);

  auto all = selected ? *selected : std::vector<hw::PciFunctionPtr>();
  for (const hw::PciFunctionPtr& function : context.host.inventory().adapters()) {
    const std::string former = function->device() ? "" : function->former_name();
    if (!former.empty() && (former == pattern || !matching(pattern, std::vector{former}).empty()) &&
        std::find(all.begin(), all.end(), function) == all.end())
      all.push_back(function);
  }
  if (all.empty()) return selected;
  return with_own_hardware(all);
}

Result<hw::PciFunctionPtr> select_function(Context& context, const std::string& pattern) {
  return only_match(TRY(select_functions(context, pattern)), pattern, "devices");
}

Result<std::vector<hw::PortControl>> select_ports(Context& context, const std::string& pattern) {
  const hw::Inventory& inventory = context.host.inventory();
  if (const hw::NetdevPtr netdev = inventory.netdev(pattern); netdev && !inventory.device(pattern))
    return std::vector{hw::PortControl(netdev->function(), netdev->port())};
  const std::size_t slash = pattern.find('/');
  const std::string port_pattern = slash == std::string::npos ? "*" : pattern.substr(slash + 1);
  std::vector<hw::PortControl> ports;
  for (const hw::PciFunctionPtr& function :
       TRY(select_functions(context, pattern.substr(0, slash)))) {
    const hw::DeviceSpec& spec = function->spec();
    if (const auto number = parse_index(port_pattern)) {
      if (spec.has_port(*number)) ports.emplace_back(function, *number);
      continue;
    }
    for (const hw::PortNumber number : spec.port_numbers()) {
      if (!matching(port_pattern, std::vector{std::to_string(number)}).empty())
        ports.emplace_back(function, number);
    }
  }
  if (ports.empty()) return failure(ENOENT, "no port matches {}", quoted_excerpt(pattern));
  return ports;
}

Result<std::vector<hw::PortControl>> select_cables(Context& context, const std::string& pattern) {
  std::vector<hw::PortControl> cables;
  for (const hw::PortControl& port : TRY(select_ports(context, pattern))) {
    const hw::Hosting& hosting = port.function()->hosting();
    for (const hw::PciFunctionPtr& leg : port.function()->legs()) cables.emplace_back(leg, 1);
    if (hosting.role == hw::Role::kChild) {
      cables.emplace_back(hosting.parent, hosting.port);
    } else if (hosting.role != hw::Role::kBond) {
      cables.push_back(port);
    }
  }
  if (cables.empty()) return failure(ENODEV, "{} has no legs now", quoted_excerpt(pattern));
  return cables;
}

Result<std::vector<hw::NetdevPtr>> select_netdevs(Context& context, const std::string& pattern) {
  const hw::Inventory& inventory = context.host.inventory();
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

Result<std::vector<DentryPtr>> select_dentries(Context& context, const std::string& pattern) {
  if (pattern.empty()) return invalid("the path is empty");
  const std::string path = TRY(with_own_name(context, pattern));
  return expand(TRY(resolve(context.vfs.root(), "sys/class/infiniband")), path);
}

Result<hw::DevicePtr> device_of(const hw::PciFunction& function) {
  if (hw::DevicePtr device = function.device()) return device;
  return failure(ENODEV, "{} has no RDMA device now", function.label());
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
