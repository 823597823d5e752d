#include "fs/sysfs/modules.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "fs/sysfs/formats.h"
#include "fs/vfs/builders.h"
#include "hw/drivers/driver_abi.h"
#include "hw/drivers/kernel_module.h"

namespace hcafs::fs {
namespace {

struct LoadedModule {
  std::set<std::string> holders;
  // Such as "pci:mlx5_core".
  std::set<std::string> drivers;
};
using LoadedModules = std::map<std::string, LoadedModule, std::less<>>;

LoadedModule& load_module(LoadedModules& loaded, const std::string& name) {
  if (const auto found = loaded.find(name); found != loaded.end()) return found->second;
  for (const std::string& needed : hw::kernel_module(name).needs)
    load_module(loaded, needed).holders.insert(name);
  return loaded[name];
}

LoadedModules loaded_modules(hw::Host& host) {
  LoadedModules loaded;
  for (const char* name : {"rdma_ucm", "ib_umad"}) load_module(loaded, name);
  for (const auto& [bus, drivers] : {std::pair("pci:", host.pci_bus().drivers()),
                                     std::pair("auxiliary:", host.auxiliary_bus().drivers())}) {
    for (const std::string& driver : drivers) {
      if (const std::string name = module_of_driver(driver); !name.empty())
        load_module(loaded, name).drivers.insert(bus + driver);
    }
  }
  for (const std::string& driver : host.inventory().rdma_drivers()) {
    if (const std::string& name = hw::driver_abi(driver).module; !name.empty())
      load_module(loaded, name);
  }
  for (const std::string& name : host.inventory().netdev_modules()) load_module(loaded, name);
  return loaded;
}

// Links, from one of a module's sets of names.
DirectoryPtr module_links(const std::function<std::set<std::string>()>& names,
                          const std::function<NodePtr(const std::string&)>& link) {
  return directory_of(
      Kind::kLink,
      [names] {
        const auto all = names();
        return std::vector(all.begin(), all.end());
      },
      [names, link](std::string_view name) {
        return names().contains(std::string(name)) ? link(std::string(name)) : nullptr;
      });
}

DirectoryPtr one_module(hw::Host& host, const std::string& name, bool has_drivers) {
  const hw::KernelModule& module = hw::kernel_module(name);
  const auto holders = [&host, name] { return loaded_modules(host)[name].holders; };
  const auto drivers = [&host, name] { return loaded_modules(host)[name].drivers; };
  const auto driver_link = [](const std::string& driver) {
    return link_to("../../../bus/" + std::string(driver).replace(driver.find(':'), 1, "/drivers/"));
  };
  std::vector<std::pair<std::string, NodePtr>> files = {
      {"initstate", constant("live\n")},
      {"coresize", constant(fmt::format("{}\n", module.kibibytes * 1024))},
      {"initsize", constant("0\n")},
      {"taint", constant("\n")},
      {"refcnt", attribute(0444, [holders] { return line("{}", holders().size()); })},
      {"holders", module_links(holders, [](const std::string& holder) {
         return link_to("../../" + holder);
       })}};
  if (has_drivers) files.emplace_back("drivers", module_links(drivers, driver_link));
  std::vector<std::pair<std::string, NodePtr>> parameters;
  parameters.reserve(module.parameters.size());
  for (const auto& [parameter, value] : module.parameters) {
    parameters.emplace_back(
        parameter, parameter != "netns_mode" ? constant(value + '\n') : attribute(0444, [&host] {
          return line("{}", host.core_settings().shares_devices ? 'Y' : 'N');
        }));
  }
  if (!parameters.empty()) files.emplace_back("parameters", directory_of(std::move(parameters)));
  return directory_of(std::move(files));
}

}  // namespace

std::string module_of_driver(std::string_view driver) {
  if (driver == "pcieport") return {};
  // An auxiliary driver's name starts with its module's.
  std::string name(driver.substr(0, driver.find('.', 1)));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

DirectoryPtr module_directory(hw::Host& host) {
  const auto names = [&host] { return key_names(loaded_modules(host)); };
  return directory_of(Kind::kDirectory, names, [&host](std::string_view name) -> NodePtr {
    const LoadedModules loaded = loaded_modules(host);
    const auto found = loaded.find(name);
    if (found == loaded.end()) return nullptr;
    return one_module(host, found->first, !found->second.drivers.empty());
  });
}

std::string module_list(hw::Host& host) {
  const LoadedModules loaded = loaded_modules(host);
  std::string rows;
  for (const auto& [name, module] : loaded) {
    rows += fmt::format("{} {} {} {}{} Live 0x{:016x}\n", name,
                        hw::kernel_module(name).kibibytes * 1024, module.holders.size(),
                        fmt::join(module.holders, ","), module.holders.empty() ? '-' : ',', 0);
  }
  for (const std::string& row : split(host.spec().machine.modules, '\n')) {
    if (!loaded.contains(row.substr(0, row.find(' ')))) rows += row + '\n';
  }
  return rows;
}

}  // namespace hcafs::fs
