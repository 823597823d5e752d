#include "hw/drivers/kernel_module.h"

#include "hw/drivers/driver_file.h"

namespace hcafs::hw {
namespace {

constexpr Key<EthtoolInfo> kEthtoolKeys[] = {
    {"driver", text_key<&EthtoolInfo::driver>},
    {"ipoib_driver", text_key<&EthtoolInfo::ipoib_driver>},
    {"firmware", text_key<&EthtoolInfo::firmware>},
};

constexpr Key<KernelModule> kModuleKeys[] = {
    {"kibibytes", number_key<&KernelModule::kibibytes>},
    {"learns_vf_macs", flag_key<&KernelModule::learns_vf_macs>},
    {"temperature_alarms", flag_key<&KernelModule::temperature_alarms>},
    {"needs",
     [](KernelModule& module, const Yaml& list) {
       for (const YamlPtr& name : list.items) module.needs.push_back(name->text);
       return list.expect(Yaml::Kind::kList);
     }},
    {"parameters",
     [](KernelModule& module, const Yaml& map) {
       for (const auto& [name, value] : map.members)
         module.parameters.emplace_back(name->text, value->text);
       return map.expect(Yaml::Kind::kMap);
     }},
    {"ethtool", [](KernelModule& module,
                   const Yaml& map) { return read_keys(module.ethtool, map, kEthtoolKeys); }},
    {"log", [](KernelModule& module, const Yaml& map) { return read_driver_log(module.log, map); }},
};

}  // namespace

const KernelModule& kernel_module(std::string_view name) {
  return driver_file("drivers/modules", name, kModuleKeys);
}

}  // namespace hcafs::hw
