#include "fs/sysfs/pci_files.h"

#include "fs/sysfs/formats.h"
#include "fs/sysfs/kobject.h"
#include "hw/host/driver.h"
#include "hw/host/pci_config.h"
#include "hw/host/pcie.h"

namespace hcafs::fs {
namespace {

struct Pci {
  hw::Host* host;
  hw::PciFunctionPtr function;

  const hw::PciSpec* operator->() const { return &function->spec().pci.value(); }
  [[nodiscard]] const hw::PciLocation& location() const { return function->pci().value(); }
};

bool is_bound(const Pci& pci) { return pci.function->is_bound(); }
bool is_endpoint(const Pci& pci) { return !pci.function->is_bridge(); }
bool is_virtual(const Pci& pci) { return pci.location().physical != nullptr; }
bool is_removable(const Pci& pci) { return !is_virtual(pci); }
bool has_sriov(const Pci& pci) { return pci.function->spec().has_sriov(); }

std::string modalias(const hw::PciSpec& pci) {
  return fmt::format("pci:v{:08X}d{:08X}sv{:08X}sd{:08X}bc{:02X}sc{:02X}i{:02X}", pci.vendor,
                     pci.device, pci.subsystem_vendor, pci.subsystem_device, pci.class_code >> 16,
                     pci.class_code >> 8 & 0xff, pci.class_code & 0xff);
}

TextResult pci_uevent(const hw::PciFunction& function) {
  const hw::PciSpec& pci = function.spec().pci.value();
  const std::string driver = function.bound_driver();
  return line(
      "{}PCI_CLASS={:04X}\nPCI_ID={:04X}:{:04X}\nPCI_SUBSYS_ID={:04X}:{:04X}\nPCI_SLOT_NAME={}"
      "\nMODALIAS={}",
      driver.empty() ? "" : fmt::format("DRIVER={}\n", driver), pci.class_code, pci.vendor,
      pci.device, pci.subsystem_vendor, pci.subsystem_device,
      to_string(function.pci().value().address), modalias(pci));
}

TextResult show_cpu_list(const Pci& pci) {
  const auto [first, end] = pci.function->local_cpus();
  return end - first == 1 ? line("{}", first) : line("{}-{}", first, end - 1);
}

TextResult show_cpu_mask(const Pci& pci) {
  const auto [first, end] = pci.function->local_cpus();
  std::string mask;
  for (std::uint32_t digit = (pci.host->world().spec.cpus + 3) / 4; digit-- > 0;) {
    unsigned bits = 0;
    for (std::uint32_t cpu = 4 * digit; cpu < 4 * digit + 4; ++cpu)
      bits |= cpu >= first && cpu < end ? 1U << (cpu % 4) : 0;
    mask += fmt::format("{:x}{}", bits, digit % 8 == 0 && digit > 0 ? "," : "");
  }
  return line("{}", mask);
}

TextResult accept_numa_node(const Pci& pci, std::string_view text) {
  const int node = TRY(parse_kernel_int(text, 0));
  if (node < -1 || node >= static_cast<int>(pci.host->world().spec.numa_nodes))
    return invalid("no such node");
  return line("{}", node);
}

template <auto kLink>
TextResult show_link_speed(const Pci& pci) {
  return line("{}", speed_name(kLink(pci.host->inventory(), *pci.function)));
}

template <auto kLink>
TextResult show_link_width(const Pci& pci) {
  return line("{}", kLink(pci.host->inventory(), *pci.function).width);
}

bool has_aer(const Pci& pci) { return pci.function->is_physical(); }
bool is_root_port(const Pci& pci) { return !is_endpoint(pci) && !pci.location().bridge; }

template <hw::AerSeverity kSeverity>
TextResult show_aer(const Pci& pci) {
  constexpr std::string_view kTotals[] = {"COR", "NONFATAL", "FATAL"};
  hw::AerCounts counts = pci.function->aer_counts();
  std::string rows;
  std::uint64_t total = 0;
  for (const hw::AerKind& kind : hw::aer_kinds()) {
    if (!kind.can_be(kSeverity)) continue;
    rows += fmt::format("{} {}\n", kind.name, counts[{kSeverity, &kind}]);
    total += counts[{kSeverity, &kind}];
  }
  return line("{}TOTAL_ERR_{} {}", rows, kTotals[static_cast<std::size_t>(kSeverity)], total);
}

// Those of the function and of all behind it.
std::uint64_t aer_messages(const hw::Inventory& inventory, const hw::PciFunction& function,
                           hw::AerSeverity severity) {
  std::uint64_t total = 0;
  for (const auto& [kind, count] : function.aer_counts())
    total += kind.first == severity ? count : 0;
  for (const hw::PciFunctionPtr& child : inventory.behind(function.pci().value().address))
    total += aer_messages(inventory, *child, severity);
  return total;
}

template <hw::AerSeverity kSeverity>
TextResult show_aer_total(const Pci& pci) {
  return line("{}", aer_messages(pci.host->inventory(), *pci.function, kSeverity));
}

DirectoryPtr interrupt_directory(const Pci& pci) {
  return recomputed([pci] {
    return numbered(Kind::kAttribute, pci.function->first_irq(), pci.function->driver->vectors(),
                    [](std::uint32_t) { return constant("msix\n"); });
  });
}

Status store_vf_count(const Pci& pci, std::string_view text) {
  const auto count = parse_kernel_unsigned(text);
  if (!count || *count > 0xffff) return invalid("not a 16-bit number");
  return pci.host->change(
      [&] { return pci.host->set_vf_count(pci.function, static_cast<std::uint32_t>(*count)); });
}

Status store_autoprobe(const Pci& pci, std::string_view text) {
  // As kstrtobool, which reads one letter, or two of "on" and "off".
  const std::string word =
      lower_case(text.substr(0, text.starts_with('o') || text.starts_with('O') ? 2 : 1));
  const bool is_on = word == "1" || word == "y" || word == "t" || word == "on";
  if (!is_on && word != "0" && word != "n" && word != "f" && word != "of")
    return invalid("not a boolean");
  return pci.host->change([&] {
    hw::Host::set_vf_autoprobe(*pci.function, is_on);
    return Status();
  });
}

TextResult show_driver_override(const Pci& pci) {
  const std::string driver = pci.function->driver_override();
  return line("{}", driver.empty() ? "(null)" : driver);
}

Status store_driver_override(const Pci& pci, std::string_view text) {
  constexpr std::size_t kTooLong = 4095;
  if (text.size() >= kTooLong) return invalid("too long");
  return pci.host->change([&] {
    pci.host->set_driver_override(*pci.function, std::string(text.substr(0, text.find('\n'))));
    return Status();
  });
}

// As remove_store and rescan_store, which act on any number but 0.
Status store_trigger(hw::Host& host, std::string_view text, const std::function<void()>& act) {
  const auto value = parse_kernel_unsigned(text);
  if (!value) return invalid("not a number");
  return host.change([&] {
    if (*value != 0) act();
    return Status();
  });
}

TextResult show_resources(const Pci& pci) {
  std::string rows;
  for (const auto& [start, end, flags] : pci_resources(pci.host->inventory(), *pci.function))
    rows += fmt::format("0x{:016x} 0x{:016x} 0x{:016x}\n", start, end, flags);
  return rows;
}

Status store_remove(const Pci& pci, std::string_view text) {
  return store_trigger(*pci.host, text, [&] { pci.host->remove(pci.function); });
}

Status store_reset(const Pci& pci, std::string_view text) {
  if (const auto value = parse_kernel_unsigned(text); !value || *value != 1)
    return invalid("only 1");
  return pci.host->change(
      [&] { return is_bound(pci) ? pci.host->request_reset(pci.function, {}) : Status(); });
}

NodePtr link_to_function(const Pci& from, const hw::PciFunctionPtr& to) {
  return to ? owned_by(to, relative_link(function_path(*from.function), function_path(*to)))
            : nullptr;
}

constexpr Row<Pci> kPciRows[] = {
    {.name = "vendor", .show = [](const Pci& pci) { return line("0x{:04x}", pci->vendor); }},
    {.name = "device", .show = [](const Pci& pci) { return line("0x{:04x}", pci->device); }},
    {.name = "subsystem_vendor",
     .show = [](const Pci& pci) { return line("0x{:04x}", pci->subsystem_vendor); }},
    {.name = "subsystem_device",
     .show = [](const Pci& pci) { return line("0x{:04x}", pci->subsystem_device); }},
    {.name = "class", .show = [](const Pci& pci) { return line("0x{:06x}", pci->class_code); }},
    {.name = "revision", .show = [](const Pci& pci) { return line("0x{:02x}", pci->revision); }},
    {.name = "modalias",
     .show = [](const Pci& pci) { return line("{}", modalias(pci.function->spec().pci.value())); }},
    // pci_write_config refuses in the same way under LOCKDOWN_PCI_ACCESS.
    {.name = "config",
     .mode = 0644,
     .show = [](const Pci& pci) -> TextResult {
       return pci_config_space(pci.host->inventory(), *pci.function);
     },
     .store = [](const Pci&, std::string_view) -> Status { return failure(EPERM, "locked down"); }},
    {.name = "resource", .show = show_resources},
    {.name = "irq", .text = "0\n"},
    {.name = "numa_node",
     .mode = 0644,
     .show = [](const Pci& pci) { return line("{}", pci.function->spec().numa_node); },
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
     .show = [](const Pci& pci) -> TextResult { return vital_product_data(*pci.function); },
     .store = [](const Pci&, std::string_view) -> Status {
       return failure(EPERM, "it has no writable part");
     },
     .present = [](const Pci& pci) { return !pci->vpd.empty(); }},
    {.name = "ari_enabled",
     .show = [](const Pci& pci) { return line("{:d}", pci.location().bridge != nullptr); }},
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
     .show = [](const Pci& pci) { return line("{:d}", is_bound(pci)); },
     .store =
         [](const Pci& pci, std::string_view) {
           return is_bound(pci) ? failure(EBUSY, "a driver is bound") : Status();
         }},
    {.name = "driver",
     .link =
         [](const Pci& pci) {
           return relative_link(function_path(*pci.function),
                                "bus/pci/drivers/" + pci.function->bound_driver());
         },
     .present = [](const Pci& pci) { return !pci.function->bound_driver().empty(); }},
    {.name = "msi_irqs",
     .directory = interrupt_directory,
     .present = [](const Pci& pci) { return is_endpoint(pci) && is_bound(pci); }},
    {.name = "reset", .mode = 0200, .store = store_reset, .present = is_endpoint},
    {.name = "remove", .mode = 0220, .store = store_remove, .present = is_removable},
    {.name = "rescan",
     .mode = 0200,
     .store = [](const Pci& pci, std::string_view text) { return store_rescan(*pci.host, text); },
     .present = is_removable},
    {.name = "physfn",
     .link = [](const Pci& pci) { return link_to_function(pci, pci.location().physical); },
     .present = is_virtual},
    {.name = "sriov_totalvfs",
     .show = [](const Pci& pci) { return line("{}", pci->total_vfs); },
     .present = has_sriov},
    {.name = "sriov_numvfs",
     .mode = 0644,
     .show = [](const Pci& pci) { return line("{}", pci.function->vfs().size()); },
     .store = store_vf_count,
     .present = has_sriov},
    {.name = "sriov_offset",
     .show = [](const Pci& pci) { return line("{}", pci.function->vf_offset()); },
     .present = has_sriov},
    {.name = "sriov_stride", .text = "1\n", .present = has_sriov},
    {.name = "sriov_vf_device",
     .show =
         [](const Pci& pci) {
           return line("{:x}", pci.function->spec().variant("vf")->pci.value().device);
         },
     .present = has_sriov},
    {.name = "sriov_drivers_autoprobe",
     .mode = 0644,
     .show = [](const Pci& pci) { return line("{:d}", pci.function->autoprobes_vfs()); },
     .store = store_autoprobe,
     .present = has_sriov},
};

constexpr Row<Pci> kBusRows[] = {
    {.name = "cpuaffinity", .show = show_cpu_mask},
    {.name = "cpulistaffinity", .show = show_cpu_list},
    {.name = "rescan",
     .mode = 0200,
     .store = [](const Pci& pci, std::string_view text) { return store_rescan(*pci.host, text); }},
};

DirectoryPtr virtual_function_links(const Pci& pci) {
  const auto names = [pci] {
    std::vector<std::string> all(pci.function->vfs().size());
    for (std::size_t index = 0; index < all.size(); ++index)
      all[index] = fmt::format("virtfn{}", index);
    return all;
  };
  return directory_of(Kind::kLink, names, [pci](std::string_view name) -> NodePtr {
    const auto index = parse_index(name, "virtfn");
    if (!index) return nullptr;
    const auto vfs = pci.function->vfs();
    return *index < vfs.size() ? link_to_function(pci, pci.host->inventory().function(vfs[*index]))
                               : nullptr;
  });
}

}  // namespace

Status store_rescan(hw::Host& host, std::string_view text) {
  return store_trigger(host, text, [&] { host.rescan(); });
}

Kobject kobject_of(const hw::PciFunction& function) {
  return {.world = &function.world(),
          .path = function_path(function),
          .subsystem = "bus/pci",
          .uevent = [&function] { return pci_uevent(function); },
          .powered = true};
}

DirectoryPtr pci_bus_directory(hw::Host& host, const std::string& parent, const std::string& name,
                               const hw::PciFunctionPtr& nearby) {
  return directory_of(
      {{name, fixed(merged({table(kBusRows, {&host, nearby}),
                            kobject_files({.world = &host.world(),
                                           .path = fmt::format("{}/pci_bus/{}", parent, name),
                                           .subsystem = "class/pci_bus",
                                           .parent = parent,
                                           .uevent = [] { return TextResult(""); }})}))}});
}

DirectoryPtr pci_files(hw::Host& host, const hw::PciFunctionPtr& function) {
  const Pci pci{&host, function};
  return merged(
      {table(kPciRows, pci), virtual_function_links(pci), kobject_files(kobject_of(*function))});
}

}  // namespace hcafs::fs
