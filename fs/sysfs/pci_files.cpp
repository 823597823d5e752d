#include "fs/sysfs/pci_files.h"

#include "fs/sysfs/formats.h"
#include "hw/host/driver.h"
#include "hw/host/pci_config.h"
#include "hw/host/pcie.h"

namespace hcafs::fs {
namespace {

using hw::PciFunctionPtr;

bool is_bound(const PciFunctionPtr& function) { return function->is_bound(); }
bool is_endpoint(const PciFunctionPtr& function) { return !function->is_bridge(); }
bool has_parent(const PciFunctionPtr& function) { return function->physical() != nullptr; }
// A guest can remove a virtual function, since its kernel does not know of the parent.
bool is_removable(const PciFunctionPtr& function) { return !has_parent(function); }
bool has_sriov(const PciFunctionPtr& function) { return function->sriov().is_supported(); }

std::string modalias(const hw::PciSpec& pci) {
  return fmt::format("pci:v{:08X}d{:08X}sv{:08X}sd{:08X}bc{:02X}sc{:02X}i{:02X}", pci.vendor,
                     pci.device, pci.subsystem_vendor, pci.subsystem_device, pci.class_code >> 16,
                     pci.class_code >> 8 & 0xff, pci.class_code & 0xff);
}

TextResult pci_uevent(const hw::PciFunction& function) {
  const hw::PciSpec& pci = function.spec();
  const std::string driver = function.bound_driver();
  return line(
      "{}PCI_CLASS={:04X}\nPCI_ID={:04X}:{:04X}\nPCI_SUBSYS_ID={:04X}:{:04X}\nPCI_SLOT_NAME={}"
      "\nMODALIAS={}",
      driver.empty() ? "" : fmt::format("DRIVER={}\n", driver), pci.class_code, pci.vendor,
      pci.device, pci.subsystem_vendor, pci.subsystem_device, to_string(function.address()),
      modalias(pci));
}

template <auto kId, int kDigits>
TextResult show_pci_id(const PciFunctionPtr& function) {
  return line("0x{:0{}x}", function->spec().*kId, kDigits);
}

TextResult show_cpu_list(const PciFunctionPtr& function) {
  const auto [first, end] = function->local_cpus();
  return end - first == 1 ? line("{}", first) : line("{}-{}", first, end - 1);
}

TextResult show_cpu_mask(const PciFunctionPtr& function) {
  const auto [first, end] = function->local_cpus();
  std::string mask;
  for (std::uint32_t digit = (function->host().spec().cpus + 3) / 4; digit-- > 0;) {
    unsigned bits = 0;
    for (std::uint32_t cpu = 4 * digit; cpu < 4 * digit + 4; ++cpu)
      bits |= cpu >= first && cpu < end ? 1U << (cpu % 4) : 0;
    mask += fmt::format("{:x}{}", bits, digit % 8 == 0 && digit > 0 ? "," : "");
  }
  return line("{}", mask);
}

TextResult accept_numa_node(const PciFunctionPtr& function, std::string_view text) {
  const int node = TRY(parse_kernel_int(text, 0));
  if (node < -1 || node >= static_cast<int>(function->host().spec().numa_nodes))
    return invalid("no such node");
  return line("{}", node);
}

template <auto kLink>
TextResult show_link_speed(const PciFunctionPtr& function) {
  return line("{}", speed_name(kLink(*function)));
}

template <auto kLink>
TextResult show_link_width(const PciFunctionPtr& function) {
  return line("{}", kLink(*function).width);
}

bool has_aer(const PciFunctionPtr& function) { return function->is_physical(); }
bool is_root_port(const PciFunctionPtr& function) {
  return !is_endpoint(function) && !function->bridge();
}

template <hw::AerSeverity kSeverity>
TextResult show_aer(const PciFunctionPtr& function) {
  constexpr std::string_view kTotals[] = {"COR", "NONFATAL", "FATAL"};
  hw::AerCounts counts = function->aer_counts();
  std::string rows;
  std::uint64_t total = 0;
  for (const hw::AerKind& kind : hw::aer_kinds()) {
    if (!kind.can_be(kSeverity)) continue;
    rows += fmt::format("{} {}\n", kind.name, counts[{kSeverity, &kind}]);
    total += counts[{kSeverity, &kind}];
  }
  return line("{}TOTAL_ERR_{} {}", rows, kTotals[static_cast<std::size_t>(kSeverity)], total);
}

// Counts the AER messages of the function and of all functions behind it.
std::uint64_t aer_messages(const hw::PciFunction& function, hw::AerSeverity severity) {
  std::uint64_t total = severity == hw::AerSeverity::kFatal ? function.unread_fatal_errors() : 0;
  for (const auto& [kind, count] : function.aer_counts())
    total += kind.first == severity ? count : 0;
  for (const hw::PciFunctionPtr& child : function.behind()) total += aer_messages(*child, severity);
  return total;
}

template <hw::AerSeverity kSeverity>
TextResult show_aer_total(const PciFunctionPtr& function) {
  return line("{}", aer_messages(*function, kSeverity));
}

// The interrupt number of the first MSI-X vector.
std::uint32_t first_irq(const hw::Adapter& adapter) {
  return adapter.host().spec().machine.first_irq +
         static_cast<std::uint32_t>(adapter.factory_identity().ports.front().mac.value & 0xff) *
             128;
}

DirectoryPtr interrupt_directory(const PciFunctionPtr& function) {
  return recomputed([function] {
    return numbered(Kind::kAttribute, first_irq(*function->adapter()),
                    function->adapter()->binding().driver().vectors(),
                    [](std::uint32_t) { return constant("msix\n"); });
  });
}

Status store_vf_count(const PciFunctionPtr& function, std::string_view text) {
  const auto count = parse_kernel_unsigned(text);
  if (!count || *count > 0xffff) return invalid("not a 16-bit number");
  return function->sriov().set_count(static_cast<std::uint32_t>(*count));
}

Status store_autoprobe(const PciFunctionPtr& function, std::string_view text) {
  // As kstrtobool, which reads one letter, or two of "on" and "off".
  const std::string word =
      lower_case(text.substr(0, text.starts_with('o') || text.starts_with('O') ? 2 : 1));
  const bool is_on = word == "1" || word == "y" || word == "t" || word == "on";
  if (!is_on && word != "0" && word != "n" && word != "f" && word != "of")
    return invalid("not a boolean");
  function->sriov().set_autoprobe(is_on);
  return {};
}

TextResult show_driver_override(const PciFunctionPtr& function) {
  const std::string driver = function->driver_override();
  return line("{}", driver.empty() ? "(null)" : driver);
}

Status store_driver_override(const PciFunctionPtr& function, std::string_view text) {
  constexpr std::size_t kTooLong = 4095;
  if (text.size() >= kTooLong) return invalid("too long");
  function->set_driver_override(std::string(text.substr(0, text.find('\n'))));
  return {};
}

// As remove_store and rescan_store, which act on any number but 0.
Status store_trigger(std::string_view text, const std::function<void()>& act) {
  const auto value = parse_kernel_unsigned(text);
  if (!value) return invalid("not a number");
  if (*value != 0) act();
  return {};
}

TextResult show_resources(const PciFunctionPtr& function) {
  std::string rows;
  for (const auto& [start, end, flags] : pci_resources(*function))
    rows += fmt::format("0x{:016x} 0x{:016x} 0x{:016x}\n", start, end, flags);
  return rows;
}

Status store_remove(const PciFunctionPtr& function, std::string_view text) {
  return store_trigger(text, [&] { function->host().chassis().remove(function); });
}

Status store_reset(const PciFunctionPtr& function, std::string_view text) {
  if (const auto value = parse_kernel_unsigned(text); !value || *value != 1)
    return invalid("only 1");
  return is_bound(function) ? function->adapter()->resets().request({}) : Status();
}

Status rescan_host_of(const PciFunctionPtr& function, std::string_view text) {
  return store_rescan(function->host(), text);
}

NodePtr link_to_function(const PciFunctionPtr& from, const hw::PciFunctionPtr& to) {
  return to ? owned_by(to, relative_link(function_path(*from), function_path(*to))) : nullptr;
}

constexpr Row<PciFunctionPtr> kPciRows[] = {
    {.name = "vendor", .show = show_pci_id<&hw::PciSpec::vendor, 4>},
    {.name = "device", .show = show_pci_id<&hw::PciSpec::device, 4>},
    {.name = "subsystem_vendor", .show = show_pci_id<&hw::PciSpec::subsystem_vendor, 4>},
    {.name = "subsystem_device", .show = show_pci_id<&hw::PciSpec::subsystem_device, 4>},
    {.name = "class", .show = show_pci_id<&hw::PciSpec::class_code, 6>},
    {.name = "revision", .show = show_pci_id<&hw::PciSpec::revision, 2>},
    {.name = "modalias",
     .show = [](const PciFunctionPtr& function) { return line("{}", modalias(function->spec())); }},
    // pci_write_config refuses in the same way under LOCKDOWN_PCI_ACCESS.
    {.name = "config",
     .mode = 0644,
     .show = [](const PciFunctionPtr& function) -> TextResult {
       return pci_config_space(*function);
     },
     .store = [](const PciFunctionPtr&, std::string_view) -> Status {
       return failure(EPERM, "locked down");
     }},
    {.name = "resource", .show = show_resources},
    {.name = "irq", .text = "0\n"},
    {.name = "numa_node",
     .mode = 0644,
     .show = [](const PciFunctionPtr& function) { return line("{}", function->numa_node()); },
     .accept = accept_numa_node},
    {.name = "local_cpulist", .show = show_cpu_list},
    {.name = "local_cpus", .show = show_cpu_mask},
    {.name = "current_link_speed", .show = show_link_speed<hw::current_link>},
    {.name = "max_link_speed", .show = show_link_speed<hw::max_link>},
    {.name = "current_link_width", .show = show_link_width<hw::current_link>},
    {.name = "max_link_width", .show = show_link_width<hw::max_link>},
    {.name = "aer_dev_correctable",
     .show = show_aer<hw::AerSeverity::kCorrectable>,
     .present = has_aer},
    {.name = "aer_dev_nonfatal", .show = show_aer<hw::AerSeverity::kNonFatal>, .present = has_aer},
    {.name = "aer_dev_fatal", .show = show_aer<hw::AerSeverity::kFatal>, .present = has_aer},
    {.name = "aer_rootport_total_err_cor",
     .show = show_aer_total<hw::AerSeverity::kCorrectable>,
     .present = is_root_port},
    {.name = "aer_rootport_total_err_nonfatal",
     .show = show_aer_total<hw::AerSeverity::kNonFatal>,
     .present = is_root_port},
    {.name = "aer_rootport_total_err_fatal",
     .show = show_aer_total<hw::AerSeverity::kFatal>,
     .present = is_root_port},
    {.name = "vpd",
     .mode = 0600,
     .show = [](const PciFunctionPtr& function) -> TextResult {
       return vital_product_data(*function);
     },
     .store = [](const PciFunctionPtr&, std::string_view) -> Status {
       return failure(EPERM, "it has no writable part");
     },
     .present = [](const PciFunctionPtr& function) { return !function->spec().vpd.empty(); }},
    {.name = "ari_enabled",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{:d}", function->bridge() != nullptr);
         }},
    {.name = "dma_mask_bits", .text = "64\n"},
    {.name = "consistent_dma_mask_bits", .text = "64\n"},
    {.name = "power_state", .text = "D0\n"},
    {.name = "broken_parity_status", .mode = 0644, .text = "0\n", .accept = accept_flag},
    {.name = "d3cold_allowed", .mode = 0644, .text = "1\n", .accept = accept_flag},
    {.name = "msi_bus", .mode = 0644, .text = "1\n", .accept = accept_flag},
    {.name = "driver_override",
     .mode = 0644,
     .show = show_driver_override,
     .store = store_driver_override},
    {.name = "enable",
     .mode = 0644,
     .show = [](const PciFunctionPtr& function) { return line("{:d}", is_bound(function)); },
     .store =
         [](const PciFunctionPtr& function, std::string_view) {
           return is_bound(function) ? failure(EBUSY, "a driver is bound") : Status();
         }},
    {.name = "driver",
     .link =
         [](const PciFunctionPtr& function) {
           return relative_link(function_path(*function),
                                "bus/pci/drivers/" + function->bound_driver());
         },
     .present = [](const PciFunctionPtr& function) { return !function->bound_driver().empty(); }},
    {.name = "msi_irqs",
     .directory = interrupt_directory,
     .present =
         [](const PciFunctionPtr& function) {
           return is_endpoint(function) && is_bound(function);
         }},
    {.name = "reset", .mode = 0200, .store = store_reset, .present = is_endpoint},
    {.name = "reset_method",
     .show =
         [](const PciFunctionPtr& function) {
           return line("flr{}", function->is_virtual() ? "" : " bus");
         },
     .present = is_endpoint},
    {.name = "remove", .mode = 0220, .store = store_remove, .present = is_removable},
    {.name = "rescan", .mode = 0200, .store = rescan_host_of, .present = is_removable},
    {.name = "physfn",
     .link =
         [](const PciFunctionPtr& function) {
           return link_to_function(function, function->physical());
         },
     .present = has_parent},
    {.name = "sriov_totalvfs",
     .show = [](const PciFunctionPtr& function) { return line("{}", function->spec().total_vfs); },
     .present = has_sriov},
    {.name = "sriov_numvfs",
     .mode = 0644,
     .show = [](const PciFunctionPtr& function) { return line("{}", function->sriov().count()); },
     .store = store_vf_count,
     .present = has_sriov},
    {.name = "sriov_offset",
     .show = [](const PciFunctionPtr& function) { return line("{}", function->sriov().offset()); },
     .present = has_sriov},
    {.name = "sriov_vf_total_msix", .text = "0\n", .present = has_sriov},
    {.name = "sriov_stride", .text = "1\n", .present = has_sriov},
    {.name = "sriov_vf_device",
     .show =
         [](const PciFunctionPtr& function) {
           return line("{:x}", function->sriov().vf_device_id());
         },
     .present = has_sriov},
    {.name = "sriov_drivers_autoprobe",
     .mode = 0644,
     .show =
         [](const PciFunctionPtr& function) {
           return line("{:d}", function->sriov().autoprobes());
         },
     .store = store_autoprobe,
     .present = has_sriov},
};

constexpr Row<PciFunctionPtr> kBusRows[] = {
    {.name = "cpuaffinity", .show = show_cpu_mask},
    {.name = "cpulistaffinity", .show = show_cpu_list},
    {.name = "rescan", .mode = 0200, .store = rescan_host_of},
};

DirectoryPtr virtual_function_links(const PciFunctionPtr& function) {
  const auto names = [function] {
    std::vector<std::string> all(function->sriov().count());
    for (std::size_t index = 0; index < all.size(); ++index)
      all[index] = fmt::format("virtfn{}", index);
    return all;
  };
  return directory_of(Kind::kLink, names, [function](std::string_view name) -> NodePtr {
    const auto index = parse_index(name, "virtfn");
    return index ? link_to_function(function, function->sriov().vf(*index)) : nullptr;
  });
}

}  // namespace

Status store_rescan(hw::Host& host, std::string_view text) {
  return store_trigger(text, [&] { host.chassis().rescan(); });
}

Kobject kobject_of(const hw::PciFunction& function) {
  return {.host = &function.host(),
          .path = function_path(function),
          .subsystem = "bus/pci",
          .uevent = [&function] { return pci_uevent(function); },
          .powered = true};
}

DirectoryPtr pci_bus_directory(const std::string& parent, const std::string& name,
                               const hw::PciFunctionPtr& nearby) {
  return directory_of(
      {{name, fixed(merged({table(kBusRows, nearby),
                            kobject_files({.host = &nearby->host(),
                                           .path = fmt::format("{}/pci_bus/{}", parent, name),
                                           .subsystem = "class/pci_bus",
                                           .parent = parent,
                                           .uevent = [] { return TextResult(""); }})}))}});
}

DirectoryPtr pci_files(const hw::PciFunctionPtr& function) {
  return merged({table(kPciRows, function), virtual_function_links(function),
                 kobject_files(kobject_of(*function))});
}

}  // namespace hcafs::fs
