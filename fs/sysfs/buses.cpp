#include "fs/sysfs/buses.h"

#include "fs/sysfs/device_tree.h"
#include "fs/sysfs/formats.h"
#include "fs/sysfs/kobject.h"
#include "fs/sysfs/modules.h"
#include "fs/sysfs/pci_files.h"

namespace hcafs::fs {
namespace {

// A device on either bus.
struct BusDevice {
  ComponentPtr owner;
  std::string path;
  // The driver that has it, or else the one that matches it.
  std::string driver;
  bool bound = false;
  std::function<Status()> bind;
  std::function<Status()> unbind;
};

struct Bus {
  std::string_view name;
  std::vector<std::string> (*devices)(hw::Host&);
  std::optional<BusDevice> (*find)(hw::Host&, std::string_view);
  std::vector<std::string> (*drivers)(hw::Host&);
};

std::optional<BusDevice> find_on_pci(hw::Host& host, std::string_view name) {
  const hw::PciFunctionPtr function = function_named(host, name);
  if (!function) return std::nullopt;
  const std::string bound = function->bound_driver();
  const auto change = [function](Status (hw::Binding::*act)()) -> std::function<Status()> {
    if (function->is_bridge()) return [] { return failure(EBUSY, "a bridge keeps its driver"); };
    return [function, act] { return (function->adapter()->binding().*act)(); };
  };
  return BusDevice{function,
                   function_path(*function),
                   bound.empty() ? function->matching_driver() : bound,
                   !bound.empty(),
                   change(&hw::Binding::bind),
                   change(&hw::Binding::unbind)};
}

std::vector<std::string> auxiliary_names(hw::Host& host) {
  return names_from(host.auxiliary_bus().devices(), &hw::AuxiliaryDevice::name);
}

std::optional<BusDevice> find_on_auxiliary(hw::Host& host, std::string_view name) {
  const hw::AuxiliaryDevicePtr device = host.auxiliary_bus().find(name);
  const hw::PciFunctionPtr parent = device ? host.pci_bus().find(device->parent()) : nullptr;
  if (!parent) return std::nullopt;
  return BusDevice{device,
                   function_path(*parent) + '/' + device->name(),
                   device->driver_name(),
                   device->is_bound(),
                   [&host, device] { return host.auxiliary_bus().bind(*device); },
                   [&host, device] { return host.auxiliary_bus().unbind(*device); }};
}

constexpr Bus kPciBus = {"pci", [](hw::Host& host) { return names_of(host.pci_bus().functions()); },
                         find_on_pci, [](hw::Host& host) { return host.pci_bus().drivers(); }};
constexpr Bus kAuxiliaryBus = {"auxiliary", auxiliary_names, find_on_auxiliary,
                               [](hw::Host& host) { return host.auxiliary_bus().drivers(); }};

// With a driver, only the devices that are bound to it.
DirectoryPtr device_links(hw::Host& host, const Bus& bus, const std::string& path,
                          const std::optional<std::string>& driver) {
  const auto find = [&host, &bus, path, driver](std::string_view name) -> NodePtr {
    const auto device = bus.find(host, name);
    if (!device || (driver && (!device->bound || device->driver != driver))) return nullptr;
    return owned_by(device->owner, relative_link(path, device->path));
  };
  const auto names = [&host, &bus, driver, find] {
    auto all = bus.devices(host);
    if (driver) std::erase_if(all, [&](const std::string& name) { return !find(name); });
    return all;
  };
  return directory_of(Kind::kLink, names, find);
}

NodePtr binding_attribute(hw::Host& host, const Bus& bus, const std::optional<std::string>& driver,
                          std::function<Status(const BusDevice&)> act) {
  return attribute(0200, {},
                   [&host, &bus, driver, act = std::move(act)](std::string_view text) -> Status {
                     const auto device = bus.find(host, written_word(text));
                     if (!device || (driver && device->driver != driver))
                       return failure(ENODEV, "no such device");
                     return act(*device);
                   });
}

NodePtr uevent_trigger(hw::Host& host, const std::string& path, const char* subsystem) {
  return attribute(0200, {}, [object = Kobject{&host, path, subsystem}](std::string_view text) {
    return store_uevent(object, text);
  });
}

NodePtr driver_directory(hw::Host& host, const Bus& bus, const std::string& driver) {
  const std::string path = fmt::format("bus/{}/drivers/{}", bus.name, driver);
  std::vector<std::pair<std::string, NodePtr>> module;
  if (const std::string name = module_of_driver(driver); !name.empty())
    module.emplace_back("module", relative_link(path, "module/" + name));
  return merged(
      {directory_of(
           {{"bind", binding_attribute(host, bus, driver,
                                       [](const BusDevice& device) { return device.bind(); })},
            {"unbind", binding_attribute(host, bus, driver,
                                         [](const BusDevice& device) { return device.unbind(); })},
            {"uevent", uevent_trigger(host, path, "drivers")}}),
       directory_of(std::move(module)), device_links(host, bus, path, driver)});
}

DirectoryPtr bus_files(hw::Host& host, const Bus& bus) {
  const auto find_driver = [&host, &bus](std::string_view name) -> NodePtr {
    return is_one_of(bus.drivers(host), name) ? driver_directory(host, bus, std::string(name))
                                              : nullptr;
  };
  const auto probe = [](const BusDevice& device) {
    // drivers_probe_store reports no failed probe.
    if (!device.bound) static_cast<void>(device.bind());
    return Status();
  };
  return directory_of(
      {{"devices", device_links(host, bus, fmt::format("bus/{}/devices", bus.name), std::nullopt)},
       {"drivers", directory_of(
                       Kind::kDirectory, [&host, &bus] { return bus.drivers(host); }, find_driver)},
       {"drivers_probe", binding_attribute(host, bus, std::nullopt, probe)},
       {"drivers_autoprobe", constant("1\n")},
       {"uevent", uevent_trigger(host, fmt::format("bus/{}", bus.name), "bus")}});
}

}  // namespace

DirectoryPtr bus_directory(hw::Host& host) {
  const DirectoryPtr pci_only = directory_of(
      {{"rescan",
        attribute(0200, {}, [&host](std::string_view text) { return store_rescan(host, text); })},
       {"slots", directory_of({})}});
  return directory_of({{"pci", merged({bus_files(host, kPciBus), pci_only})},
                       {"auxiliary", bus_files(host, kAuxiliaryBus)}});
}

}  // namespace hcafs::fs
