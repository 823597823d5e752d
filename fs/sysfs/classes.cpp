#include "fs/sysfs/classes.h"

#include "fs/sysfs/bond_files.h"
#include "fs/sysfs/char_devices.h"
#include "fs/sysfs/device_files.h"
#include "fs/sysfs/device_tree.h"
#include "fs/sysfs/kobject.h"
#include "fs/sysfs/netdev_files.h"
#include "fs/sysfs/sensor_files.h"

namespace hcafs::fs {
namespace {

using Names = std::vector<std::string>;

struct Member {
  hw::PciFunctionPtr function;
  ComponentPtr owner;
  std::function<DirectoryPtr()> directory;
};

struct DeviceClass {
  std::string_view name;
  Names (*members_of)(std::string_view class_name, const hw::PciFunction&);
  std::optional<Member> (*find)(std::string_view class_name, hw::Host&, std::string_view name);
  // Its members have their owner's name.
  bool renamable = false;
  // Whether another network namespace sees its members.
  bool (*is_shared)(hw::Host&) = [](hw::Host&) { return true; };
  // Files beside the members, seen only where they are.
  DirectoryPtr (*more_files)(hw::Host&) = nullptr;
};

Names rdma_names(std::string_view /*class_name*/, const hw::PciFunction& function) {
  const hw::DevicePtr device = function.device();
  return device ? Names{device->name()} : Names();
}

std::optional<Member> find_rdma(std::string_view /*class_name*/, hw::Host& host,
                                std::string_view name) {
  const hw::DevicePtr device = host.inventory().device(name);
  if (!device) return std::nullopt;
  return Member{device->function(), device, [device] { return device_directory(device); }};
}

Names node_names(std::string_view class_name, const hw::PciFunction& function) {
  Names names;
  for (const hw::CharDevice& node : char_devices_of(function.device())) {
    if (node.class_name() == class_name) names.push_back(node.name());
  }
  return names;
}

std::optional<Member> find_node(std::string_view class_name, hw::Host& host,
                                std::string_view name) {
  const auto node = find_char_device(host, name);
  if (!node || node->class_name() != class_name) return std::nullopt;
  return Member{node->port.device->function(), node->port.device,
                [found = *node] { return char_device_directory(found); }};
}

Names netdev_names(std::string_view /*class_name*/, const hw::PciFunction& function) {
  Names names;
  for (const hw::NetdevPtr& netdev : function.netdevs()) names.push_back(netdev->name());
  return names;
}

std::optional<Member> find_netdev(std::string_view /*class_name*/, hw::Host& host,
                                  std::string_view name) {
  const hw::NetdevPtr netdev = host.inventory().netdev(name);
  if (!netdev) return std::nullopt;
  return Member{netdev->function(), netdev,
                [&host, netdev] { return netdev_directory(host, netdev); }};
}

Names sensor_names(std::string_view /*class_name*/, const hw::PciFunction& function) {
  const hw::SensorsPtr sensors = function.sensors();
  return sensors ? Names{sensors->name()} : Names();
}

std::optional<Member> find_sensors(std::string_view /*class_name*/, hw::Host& host,
                                   std::string_view name) {
  const auto number = parse_index(name, "hwmon");
  const hw::SensorsPtr sensors = number ? host.inventory().sensors(*number) : nullptr;
  if (!sensors) return std::nullopt;
  return Member{sensors->function, sensors, [sensors] { return sensor_directory(sensors); }};
}

template <int kVersion>
DirectoryPtr abi_version(hw::Host& /*host*/) {
  return directory_of({{"abi_version", constant(fmt::format("{}\n", kVersion))}});
}

constexpr DeviceClass kClasses[] = {
    {"hwmon", sensor_names, find_sensors},
    {"infiniband", rdma_names, find_rdma, true,
     [](hw::Host& host) { return host.world().core_settings().shares_devices; }},
    {.name = "infiniband_verbs",
     .members_of = node_names,
     .find = find_node,
     .more_files = abi_version<6>},
    {.name = "infiniband_mad",
     .members_of = node_names,
     .find = find_node,
     .more_files = abi_version<5>},
    {"net", netdev_names, find_netdev, true, [](hw::Host&) { return false; }, bonding_masters},
};

Names members_of_all(const DeviceClass& kind, const std::vector<hw::PciFunctionPtr>& functions) {
  Names names;
  for (const hw::PciFunctionPtr& function : functions) {
    for (std::string& name : kind.members_of(kind.name, *function))
      names.push_back(std::move(name));
  }
  return names;
}

NodePtr link_to_member(std::string_view from, std::string_view class_name, std::string_view name,
                       const hw::PciFunction& function) {
  return relative_link(from, class_device(function, class_name, name, {}).path);
}

DirectoryPtr class_links(hw::Host& host, const DeviceClass& kind) {
  const auto names = [&host, &kind] {
    auto functions = host.inventory().functions();
    for (hw::PciFunctionPtr& function : host.inventory().software_functions())
      functions.push_back(std::move(function));
    return members_of_all(kind, functions);
  };
  DirectoryPtr links =
      directory_of(Kind::kLink, names, [&host, &kind](std::string_view name) -> NodePtr {
        const auto member = kind.find(kind.name, host, name);
        if (!member) return nullptr;
        NodePtr link =
            link_to_member(fmt::format("class/{}", kind.name), kind.name, name, *member->function);
        link->renamable = kind.renamable;
        return owned_by(member->owner, link);
      });
  links->in_container = [&host, &kind](const Entry&) { return kind.is_shared(host); };
  if (kind.more_files == nullptr) return links;
  DirectoryPtr all = merged({kind.more_files(host), links});
  all->in_container = links->in_container;
  return all;
}

Names members_under(hw::Host& host, const DeviceClass& kind, const hw::PciFunctionPtr& function) {
  auto functions = function ? function->hosted() : host.inventory().software_functions();
  if (function) functions.insert(functions.begin(), function);
  std::erase_if(functions, [&](const hw::PciFunctionPtr& each) {
    return holder_of(*each, kind.name) != function.get();
  });
  return members_of_all(kind, functions);
}

DirectoryPtr members_directory(hw::Host& host, const DeviceClass& kind,
                               const hw::PciFunctionPtr& function) {
  const auto find = [&host, &kind, function](std::string_view name) -> NodePtr {
    const auto member = kind.find(kind.name, host, name);
    if (!member || holder_of(*member->function, kind.name) != function.get()) return nullptr;
    return owned_by(member->owner, member->directory());
  };
  DirectoryPtr members = directory_of(
      Kind::kDirectory, [&host, &kind, function] { return members_under(host, kind, function); },
      find);
  members->in_container = [&host, &kind](const Entry&) { return kind.is_shared(host); };
  return members;
}

}  // namespace

DirectoryPtr class_directory(hw::Host& host) {
  std::vector<std::pair<std::string, NodePtr>> classes = {
      {"misc", directory_of({{"rdma_cm", relative_link("class/misc", kRdmaCmPath)}})},
      {"pci_bus", pci_bus_links(host)}};
  for (const DeviceClass& kind : kClasses) classes.emplace_back(kind.name, class_links(host, kind));
  return directory_of(std::move(classes));
}

DirectoryPtr device_number_directory(hw::Host& host) {
  const auto names = [&host] {
    Names all = {to_string(hw::kRdmaCmDev)};
    for (const hw::DevicePtr& device : host.inventory().devices()) {
      for (const hw::CharDevice& node : char_devices_of(device))
        all.push_back(to_string(node.dev()));
    }
    return all;
  };
  const auto find = [&host](std::string_view dev) -> NodePtr {
    if (dev == to_string(hw::kRdmaCmDev)) return relative_link("dev/char", kRdmaCmPath);
    const auto node = find_char_device_by_dev(host, dev);
    if (!node) return nullptr;
    return owned_by(node->port.device, link_to_member("dev/char", node->class_name(), node->name(),
                                                      *node->port.device->function()));
  };
  return directory_of({{"char", directory_of(Kind::kLink, names, find)}});
}

// The kernel calls these glue directories: get_device_parent() creates one for the first class
// device, and cleanup_glue_dir() removes it with the last.
DirectoryPtr class_devices_under(hw::Host& host, const hw::PciFunctionPtr& function) {
  const auto names = [&host, function] {
    Names present;
    for (const DeviceClass& kind : kClasses) {
      if (!members_under(host, kind, function).empty()) present.emplace_back(kind.name);
    }
    return present;
  };
  return directory_of(Kind::kDirectory, names, [&host, function](std::string_view name) -> NodePtr {
    for (const DeviceClass& kind : kClasses) {
      if (kind.name == name && !members_under(host, kind, function).empty())
        return members_directory(host, kind, function);
    }
    return nullptr;
  });
}

}  // namespace hcafs::fs
