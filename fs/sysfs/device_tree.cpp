#include "fs/sysfs/device_tree.h"

#include <map>

#include "fs/sysfs/char_devices.h"
#include "fs/sysfs/classes.h"
#include "fs/sysfs/formats.h"
#include "fs/sysfs/pci_files.h"
#include "fs/sysfs/stated_files.h"

namespace hcafs::fs {
namespace {

struct Auxiliary {
  hw::AuxiliaryDevicePtr device;
  std::string path;
};

constexpr Row<Auxiliary> kAuxiliaryRows[] = {
    {.name = "driver",
     .link =
         [](const Auxiliary& aux) {
           return relative_link(aux.path, "bus/auxiliary/drivers/" + aux.device->driver_name());
         },
     .present = [](const Auxiliary& aux) { return aux.device->is_bound(); }},
};

NodePtr auxiliary_directory(hw::Host& host, const hw::PciFunction& parent,
                            const hw::AuxiliaryDevicePtr& device) {
  const Kobject kobject = kobject_of(parent, *device);
  std::vector<DirectoryPtr> parts = {kobject_files(kobject),
                                     table(kAuxiliaryRows, {device, kobject.path})};
  for (const hw::AdapterPtr& each : parent.adapter()->hosted()) {
    const auto sfnum = each->spec().sfnum;
    if (!sfnum || each->subfunction_name() != device->name()) continue;
    parts.push_back(directory_of({{"sfnum", constant(fmt::format("{}\n", *sfnum))}}));
    parts.push_back(class_devices_under(host, each));
  }
  return owned_by(device, merged(std::move(parts)));
}

DirectoryPtr auxiliary_devices(hw::Host& host, const hw::PciFunctionPtr& function) {
  const hw::PciAddress parent = function->address();
  const auto names = [&host, parent] {
    return names_from(host.auxiliary_bus().children_of(parent), &hw::AuxiliaryDevice::name);
  };
  return directory_of(
      Kind::kDirectory, names, [&host, function, parent](std::string_view name) -> NodePtr {
        const hw::AuxiliaryDevicePtr device = host.auxiliary_bus().find(name);
        return device && device->parent() == parent ? auxiliary_directory(host, *function, device)
                                                    : nullptr;
      });
}

std::string bus_name(hw::PciAddress address) {
  return fmt::format("{:04x}:{:02x}", address.domain, address.bus);
}

std::string bus_behind(const hw::PciFunction& bridge) {
  return bus_name({bridge.address().domain, bridge.location().secondary_bus});
}

NodePtr function_directory(hw::Host& host, const hw::PciFunctionPtr& function);

DirectoryPtr functions_in(hw::Host& host, const std::string& path,
                          std::function<std::vector<hw::PciFunctionPtr>()> functions) {
  return directory_of(
      Kind::kDirectory, [functions = std::move(functions)] { return names_of(functions()); },
      [&host, path](std::string_view name) -> NodePtr {
        const hw::PciFunctionPtr function = function_named(host, name);
        if (!function || function_path(*function) != fmt::format("{}/{}", path, name))
          return nullptr;
        return function_directory(host, function);
      });
}

NodePtr function_directory(hw::Host& host, const hw::PciFunctionPtr& function) {
  const std::string path = function_path(*function);
  const hw::PciAddress address = function->address();
  const DirectoryPtr below =
      !function->is_bridge()
          ? merged(
                {class_devices_under(host, function->adapter()), auxiliary_devices(host, function)})
          : merged({directory_of(
                        {{"pci_bus", pci_bus_directory(path, bus_behind(*function), function)}}),
                    functions_in(host, path,
                                 [&host, address] { return host.pci_bus().behind(address); })});
  return owned_by(function, with_stated_files(merged({pci_files(function), below}),
                                              function->spec().files, function));
}

NodePtr root_bus_directory(hw::Host& host, std::string_view name) {
  const auto root = name.starts_with("pci")
                        ? hw::parse_pci_address(fmt::format("{}:00.0", name.substr(3)))
                        : std::nullopt;
  const auto functions = root && root_name(*root) == name ? host.pci_bus().on_root(*root)
                                                          : std::vector<hw::PciFunctionPtr>();
  if (functions.empty()) return nullptr;
  const hw::PciFunctionPtr& first = functions.front();
  const std::string path = fmt::format("devices/{}", name);
  return merged(
      {kobject_files({.host = &host, .path = path, .uevent = [] { return TextResult(""); }}),
       directory_of({{"pci_bus", pci_bus_directory(path, bus_name(*root), first)}}),
       functions_in(host, path, [&host, bus = *root] { return host.pci_bus().on_root(bus); })});
}

}  // namespace

hw::PciFunctionPtr function_named(hw::Host& host, std::string_view name) {
  const auto address = hw::parse_pci_address(name);
  return address && to_string(*address) == name ? host.pci_bus().find(*address) : nullptr;
}

std::vector<std::string> names_of(const std::vector<hw::PciFunctionPtr>& functions) {
  return names_from(functions, [](const auto& function) { return to_string(function->address()); });
}

Kobject kobject_of(const hw::PciFunction& parent, const hw::AuxiliaryDevice& device) {
  const auto uevent = [&device] {
    return line("{}MODALIAS=auxiliary:{}",
                device.is_bound() ? fmt::format("DRIVER={}\n", device.driver_name()) : "",
                device.kind());
  };
  return {.host = &parent.host(),
          .path = function_path(parent) + '/' + device.name(),
          .subsystem = "bus/auxiliary",
          .uevent = uevent};
}

DirectoryPtr pci_bus_links(hw::Host& host) {
  // By name, the directory that each bus hangs from. A listing looks up every name, so they are
  // kept.
  using Parents = std::map<std::string, std::string, std::less<>>;
  struct Kept {
    std::optional<std::uint64_t> generation;
    Parents parents;
  };
  const auto parents = [&host, kept = std::make_shared<Kept>()]() -> const Parents& {
    if (kept->generation == host.world().generation()) return kept->parents;
    *kept = {host.world().generation()};
    for (const hw::PciAddress root : host.pci_bus().roots())
      kept->parents[bus_name(root)] = "devices/" + root_name(root);
    for (const hw::PciFunctionPtr& function : host.pci_bus().functions()) {
      if (function->is_bridge()) kept->parents[bus_behind(*function)] = function_path(*function);
    }
    return kept->parents;
  };
  const auto names = [parents] { return key_names(parents()); };
  return directory_of(Kind::kLink, names, [parents](std::string_view name) -> NodePtr {
    const Parents& buses = parents();
    const auto found = buses.find(name);
    return found == buses.end()
               ? nullptr
               : relative_link("class/pci_bus", fmt::format("{}/pci_bus/{}", found->second, name));
  });
}

DirectoryPtr devices_directory(hw::Host& host) {
  const auto roots = [&host] { return names_from(host.pci_bus().roots(), root_name); };
  const DirectoryPtr software =
      merged({directory_of({{"misc", directory_of({{"rdma_cm", rdma_cm_directory(host)}})}}),
              class_devices_under(host, nullptr)});
  return merged({directory_of({{"virtual", software}}),
                 directory_of(Kind::kDirectory, roots, [&host](std::string_view name) {
                   return root_bus_directory(host, name);
                 })});
}

}  // namespace hcafs::fs
