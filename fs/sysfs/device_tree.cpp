#include "fs/sysfs/device_tree.h"

#include "fs/sysfs/char_devices.h"
#include "fs/sysfs/classes.h"
#include "fs/sysfs/formats.h"
#include "fs/sysfs/kobject.h"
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

NodePtr auxiliary_directory(const Auxiliary& aux) {
  const auto uevent = [device = aux.device] {
    return line("{}MODALIAS=auxiliary:{}",
                device->is_bound() ? fmt::format("DRIVER={}\n", device->driver_name()) : "",
                device->kind());
  };
  return owned_by(
      aux.device,
      merged({kobject_files({.path = aux.path, .subsystem = "bus/auxiliary", .uevent = uevent}),
              table(kAuxiliaryRows, aux)}));
}

DirectoryPtr auxiliary_devices(hw::Host& host, const std::string& path, hw::PciAddress parent) {
  const auto names = [&host, parent] {
    std::vector<std::string> all;
    for (const auto& device : host.auxiliary_bus().children_of(parent))
      all.push_back(device->name());
    return all;
  };
  return directory_of(Kind::kDirectory, names,
                      [&host, path, parent](std::string_view name) -> NodePtr {
                        const hw::AuxiliaryDevicePtr device = host.auxiliary_bus().find(name);
                        return device && device->parent() == parent
                                   ? auxiliary_directory({device, path + '/' + device->name()})
                                   : nullptr;
                      });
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
  const hw::PciAddress address = function->pci().value().address;
  const DirectoryPtr below =
      function->driver
          ? merged({class_devices_under(host, function), auxiliary_devices(host, path, address)})
          : functions_in(host, path, [&host, address] { return host.inventory().behind(address); });
  return owned_by(function, with_stated_files(merged({pci_files(host, function), below}),
                                              function->spec().pci.value().files, function));
}

NodePtr root_bus_directory(hw::Host& host, std::string_view name) {
  const auto root = name.starts_with("pci")
                        ? hw::parse_pci_address(fmt::format("{}:00.0", name.substr(3)))
                        : std::nullopt;
  if (!root || root_name(*root) != name || !host.inventory().has_root(*root)) return nullptr;
  const std::string path = fmt::format("devices/{}", name);
  return merged(
      {kobject_files({.path = path, .uevent = [] { return TextResult(""); }}),
       functions_in(host, path, [&host, bus = *root] { return host.inventory().on_root(bus); })});
}

}  // namespace

hw::PciFunctionPtr function_named(hw::Host& host, std::string_view name) {
  const auto address = hw::parse_pci_address(name);
  return address && to_string(*address) == name ? host.inventory().function(*address) : nullptr;
}

std::vector<std::string> names_of(const std::vector<hw::PciFunctionPtr>& functions) {
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const hw::PciFunctionPtr& function : functions)
    names.push_back(to_string(function->pci().value().address));
  return names;
}

DirectoryPtr devices_directory(hw::Host& host) {
  const auto roots = [&host] {
    std::vector<std::string> names;
    for (const hw::PciAddress root : host.inventory().roots()) names.push_back(root_name(root));
    return names;
  };
  const DirectoryPtr software =
      merged({directory_of({{"misc", directory_of({{"rdma_cm", rdma_cm_directory()}})}}),
              class_devices_under(host, nullptr)});
  return merged({directory_of({{"virtual", software}}),
                 directory_of(Kind::kDirectory, roots, [&host](std::string_view name) {
                   return root_bus_directory(host, name);
                 })});
}

}  // namespace hcafs::fs
