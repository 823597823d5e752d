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

// A device of a class.
struct Member {
  // See holder_of.
  const hw::Adapter* holder;
  ComponentPtr owner;
  std::function<DirectoryPtr()> directory;
};

struct DeviceClass {
  std::string_view name;
  // The names of the members that an adapter's driver has registered.
  Names (*members_of)(std::string_view class_name, const hw::Adapter&);
  std::optional<Member> (*find)(std::string_view class_name, hw::Host&, std::string_view name);
  // Its members have their owner's name.
  bool renamable = false;
  // Whether another network namespace sees its members.
  bool (*is_shared)(hw::Host&) = [](hw::Host&) { return true; };
  // Files beside the members, which are seen only where the members are.
  DirectoryPtr (*more_files)(hw::Host&) = nullptr;
  // The members that no driver has registered. They are in devices/virtual.
  Names (*virtual_members)(hw::Host&) = [](hw::Host&) { return Names(); };
};

Names rdma_names(std::string_view /*class_name*/, const hw::Adapter& adapter) {
  const hw::DevicePtr device = adapter.device();
  return device ? Names{device->name()} : Names();
}

std::optional<Member> find_rdma(std::string_view /*class_name*/, hw::Host& host,
                                std::string_view name) {
  const hw::DevicePtr device = host.inventory().device(name);
  if (!device) return std::nullopt;
  return Member{holder_of(*device->adapter()), device,
                [device] { return device_directory(device); }};
}

Names node_names(std::string_view class_name, const hw::Adapter& adapter) {
  Names names;
  for (const hw::CharDevice& node : char_devices_of(adapter.device())) {
    if (node.class_name() == class_name) names.push_back(node.name());
  }
  return names;
}

std::optional<Member> find_node(std::string_view class_name, hw::Host& host,
                                std::string_view name) {
  const auto node = find_char_device(host, name);
  if (!node || node->class_name() != class_name) return std::nullopt;
  return Member{holder_of(*node->port.device->adapter()), node->port.device,
                [found = *node] { return char_device_directory(found); }};
}

Names netdev_names(std::string_view /*class_name*/, const hw::Adapter& adapter) {
  return names_from(adapter.netdevs(), &hw::Netdev::name);
}

std::optional<Member> find_netdev(std::string_view /*class_name*/, hw::Host& host,
                                  std::string_view name) {
  const hw::NetdevPtr netdev = host.inventory().netdev(name);
  if (!netdev) return std::nullopt;
  return Member{holder_of(*netdev), netdev, [netdev] { return netdev_directory(netdev); }};
}

Names sensor_names(std::string_view /*class_name*/, const hw::Adapter& adapter) {
  const hw::SensorsPtr sensors = adapter.sensors();
  return sensors ? Names{sensors->name()} : Names();
}

std::optional<Member> find_sensors(std::string_view /*class_name*/, hw::Host& host,
                                   std::string_view name) {
  const auto number = parse_index(name, "hwmon");
  const hw::SensorsPtr sensors = number ? host.inventory().sensors(*number) : nullptr;
  if (!sensors) return std::nullopt;
  return Member{sensors->adapter.get(), sensors, [sensors] { return sensor_directory(sensors); }};
}

template <int kVersion>
DirectoryPtr abi_version(hw::Host& /*host*/) {
  return directory_of({{"abi_version", constant(fmt::format("{}\n", kVersion))}});
}

constexpr DeviceClass kClasses[] = {
    {"hwmon", sensor_names, find_sensors},
    {"infiniband", rdma_names, find_rdma, true,
     [](hw::Host& host) { return host.core_settings().shares_devices; }},
    {.name = "infiniband_verbs",
     .members_of = node_names,
     .find = find_node,
     .more_files = abi_version<6>},
    {.name = "infiniband_mad",
     .members_of = node_names,
     .find = find_node,
     .more_files = abi_version<5>},
    {"net", netdev_names, find_netdev, true, [](hw::Host&) { return false; }, bonding_masters,
     [](hw::Host& host) {
       return names_from(host.inventory().ipoib_children(), &hw::Netdev::name);
     }},
};

Names members_of_all(const DeviceClass& kind, const std::vector<hw::AdapterPtr>& adapters,
                     Names names) {
  for (const hw::AdapterPtr& adapter : adapters) {
    for (std::string& name : kind.members_of(kind.name, *adapter)) names.push_back(std::move(name));
  }
  return names;
}

DirectoryPtr class_links(hw::Host& host, const DeviceClass& kind) {
  const auto names = [&host, &kind] {
    return members_of_all(kind, host.adapters(), kind.virtual_members(host));
  };
  DirectoryPtr links =
      directory_of(Kind::kLink, names, [&host, &kind](std::string_view name) -> NodePtr {
        const auto member = kind.find(kind.name, host, name);
        if (!member) return nullptr;
        NodePtr link = relative_link(fmt::format("class/{}", kind.name),
                                     class_device(host, member->holder, kind.name, name, {}).path);
        link->renamable = kind.renamable;
        return owned_by(member->owner, link);
      });
  links->in_container = [&host, &kind](const Entry&) { return kind.is_shared(host); };
  if (kind.more_files == nullptr) return links;
  DirectoryPtr all = merged({kind.more_files(host), links});
  all->in_container = links->in_container;
  return all;
}

Names members_under(hw::Host& host, const DeviceClass& kind, const hw::AdapterPtr& holder) {
  auto adapters = holder ? holder->hosted() : host.inventory().adapters_without_function();
  if (holder) adapters.push_back(holder);
  Names names = members_of_all(kind, adapters, holder ? Names() : kind.virtual_members(host));
  std::erase_if(names, [&](const std::string& name) {
    return kind.find(kind.name, host, name).value().holder != holder.get();
  });
  return names;
}

DirectoryPtr members_directory(hw::Host& host, const DeviceClass& kind,
                               const hw::AdapterPtr& holder) {
  const auto find = [&host, &kind, holder](std::string_view name) -> NodePtr {
    const auto member = kind.find(kind.name, host, name);
    if (!member || member->holder != holder.get()) return nullptr;
    return owned_by(member->owner, member->directory());
  };
  DirectoryPtr members = directory_of(
      Kind::kDirectory, [&host, &kind, holder] { return members_under(host, kind, holder); }, find);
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
    return owned_by(node->port.device, relative_link("dev/char", kobject_of(*node).path));
  };
  return directory_of({{"char", directory_of(Kind::kLink, names, find)}});
}

// The kernel calls these glue directories: get_device_parent() creates one for the first class
// device, and cleanup_glue_dir() removes it with the last.
DirectoryPtr class_devices_under(hw::Host& host, const hw::AdapterPtr& holder) {
  const auto names = [&host, holder] {
    Names present;
    for (const DeviceClass& kind : kClasses) {
      if (!members_under(host, kind, holder).empty()) present.emplace_back(kind.name);
    }
    return present;
  };
  return directory_of(Kind::kDirectory, names, [&host, holder](std::string_view name) -> NodePtr {
    for (const DeviceClass& kind : kClasses) {
      if (kind.name == name && !members_under(host, kind, holder).empty())
        return members_directory(host, kind, holder);
    }
    return nullptr;
  });
}

}  // namespace hcafs::fs
