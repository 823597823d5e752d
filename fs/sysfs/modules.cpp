#include "fs/sysfs/modules.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "fs/sysfs/formats.h"
#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

struct KernelModule {
  std::string_view name;
  // About what a distribution's build takes.
  std::uint32_t kibibytes = 256;
  std::string_view needs;
  // The RDMA driver that it is.
  std::string_view driver;
  // NAME=VALUE, with spaces between.
  std::string_view parameters;
};

constexpr KernelModule kKernelModules[] = {
    {"ib_core", 500, "", "", "netns_mode=Y send_queue_size=128 recv_queue_size=512"},
    {"ib_uverbs", 190, "ib_core"},
    {"ib_umad", 40, "ib_core"},
    {"ib_cm", 150, "ib_core"},
    {"iw_cm", 60, "ib_core"},
    {"rdma_cm", 150, "ib_cm iw_cm ib_core"},
    {"rdma_ucm", 36, "rdma_cm ib_uverbs ib_core"},
    {"ib_ipoib", 150, "ib_cm ib_core", "ipoib",
     "send_queue_size=128 recv_queue_size=256 debug_level=0"},
    {"mlxfw", 36},
    {"bonding", 250, "", "bonding", "max_bonds=1 miimon=0"},
    {"mlx5_core", 2400, "mlxfw", "", "debug_mask=0 prof_sel=2"},
    {"mlx5_ib", 480, "mlx5_core ib_uverbs ib_core", "mlx5"},
    {"mlx4_core", 420},
    {"mlx4_en", 160, "mlx4_core"},
    {"mlx4_ib", 250, "mlx4_core ib_uverbs ib_core", "mlx4"},
    {"ice", 1300},
    {"i40e", 620},
    {"irdma", 420, "ice i40e ib_uverbs ib_core", "irdma"},
    {"bnxt_en", 420},
    {"bnxt_re", 220, "bnxt_en ib_uverbs ib_core", "bnxt_re"},
    {"rdmavt", 140, "ib_uverbs ib_core"},
    {"hfi1", 1000, "rdmavt ib_uverbs ib_core", "hfi1"},
    {"efa", 100, "ib_uverbs ib_core", "efa"},
    {"rdma_rxe", 200, "ib_uverbs ib_core", "rxe"},
    {"siw", 220, "ib_core", "siw"},
    {"mana_ib", 60, "mana ib_uverbs ib_core", "mana"},
    {"ionic_rdma", 150, "ionic ib_uverbs ib_core", "ionic"},
};

KernelModule module_named(std::string_view name) {
  for (const KernelModule& module : kKernelModules) {
    if (module.name == name) return module;
  }
  return {};
}

struct LoadedModule {
  std::set<std::string> holders;
  // Such as "pci:mlx5_core".
  std::set<std::string> drivers;
};
using LoadedModules = std::map<std::string, LoadedModule, std::less<>>;

LoadedModule& load_module(LoadedModules& loaded, const std::string& name) {
  if (const auto found = loaded.find(name); found != loaded.end()) return found->second;
  for (const std::string& needed : split(module_named(name).needs, ' '))
    load_module(loaded, needed).holders.insert(name);
  return loaded[name];
}

LoadedModules loaded_modules(hw::Host& host) {
  LoadedModules loaded;
  for (const char* name : {"rdma_ucm", "ib_umad"}) load_module(loaded, name);
  for (const auto& [bus, drivers] : {std::pair("pci:", host.inventory().pci_drivers()),
                                     std::pair("auxiliary:", host.auxiliary_bus().drivers())}) {
    for (const std::string& driver : drivers) {
      if (const std::string name = module_of_driver(driver); !name.empty())
        load_module(loaded, name).drivers.insert(bus + driver);
    }
  }
  for (const std::string& driver : host.inventory().rdma_drivers()) {
    for (const KernelModule& module : kKernelModules) {
      if (module.driver == driver) load_module(loaded, std::string(module.name));
    }
  }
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
  const KernelModule module = module_named(name);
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
  for (const std::string& parameter : split(module.parameters, ' ')) {
    const std::vector<std::string> parts = split(parameter, '=');
    parameters.emplace_back(
        parts.front(),
        parts.front() != "netns_mode" ? constant(parts.back() + '\n') : attribute(0444, [&host] {
          return line("{}", host.world().core_settings().shares_devices ? 'Y' : 'N');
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
  const auto names = [&host] {
    std::vector<std::string> all;
    for (const auto& [name, module] : loaded_modules(host)) all.push_back(name);
    return all;
  };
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
    rows += fmt::format("{} {} {} {}{} Live 0x{:016x}\n", name, module_named(name).kibibytes * 1024,
                        module.holders.size(), fmt::join(module.holders, ","),
                        module.holders.empty() ? '-' : ',', 0);
  }
  for (const std::string& row : split(host.world().spec.machine.modules, '\n')) {
    if (!loaded.contains(row.substr(0, row.find(' ')))) rows += row + '\n';
  }
  return rows;
}

}  // namespace hcafs::fs
