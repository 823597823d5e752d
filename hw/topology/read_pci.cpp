#include "hw/topology/read_pci.h"

#include <bit>
#include <cctype>

#include "hw/topology/quantities.h"
#include "hw/topology/read_contents.h"

namespace hcafs::hw {
namespace {

Status read_bridges(PciSpec& pci, const Yaml& list) {
  pci.bridges.clear();
  for (const YamlPtr& item : list.one_or_many()) {
    if (pci.bridges.size() == kMaxBridges)
      return list.located(invalid("more than the limit of {} bridges", kMaxBridges));
    if (const YamlPtr nested = item->find("bridges"))
      return nested->located(invalid("list all bridges in one list, from the root down"));
    PciSpec& bridge = pci.bridges.emplace_back(plain_bridge());
    bridge.is_described = item->kind == Yaml::Kind::kMap;
    TRY(read_pci_keys(bridge, *item));
  }
  return {};
}

Status read_transfer_size(std::uint16_t& bytes, const Yaml& value) {
  TRY(value.read_number(bytes, 128, 4096));
  return std::has_single_bit(bytes) ? Status()
                                    : value.located(invalid("{} is not a power of two", bytes));
}

Status read_aer(PciSpec& pci, const Yaml& map) {
  TRY(map.expect(Yaml::Kind::kMap));
  for (const auto& [file, counts] : map.members) {
    const AerSeverity severity = TRY(file->word(kAerSeverities, "severity"));
    TRY(counts->expect(Yaml::Kind::kMap));
    for (const auto& [name, count] : counts->members) {
      const AerKind* kind = TRY(name->parsed(
          [](std::string_view text) { return row_named(aer_kinds(), "AER error", text); }));
      if (!kind->can_be(severity))
        return name->located(invalid("{} cannot be {}", kind->name, file->text));
      TRY(count->read_number(pci.aer[{severity, kind}]));
    }
  }
  return {};
}

Status read_vpd(PciSpec& pci, const Yaml& map) {
  constexpr std::size_t kMostFields = 12;
  constexpr std::size_t kLongestField = 255;
  if (map.is_off()) {
    pci.vpd.clear();
    return {};
  }
  TRY(map.expect(Yaml::Kind::kMap));
  for (const auto& [key, value] : map.members) {
    std::string keyword = same_word(key->text, "name") ? "name" : key->text;
    if (keyword != "name") {
      for (char& letter : keyword)
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
      if (keyword.size() != 2 || keyword == "RV")
        return key->located(
            invalid("{} is neither name nor a keyword such as PN", quoted_excerpt(key->text)));
    }
    pci.vpd[keyword] = TRY(value->string());
    if (value->text.size() > kLongestField || pci.vpd.size() > kMostFields)
      return value->located(
          invalid("more than the limit of {} fields of {} bytes", kMostFields, kLongestField));
  }
  return {};
}

constexpr Key<PciSpec> kPciKeys[] = {
    {"address",
     [](PciSpec& pci, const Yaml& value) {
       return assign(pci.address, value.parsed(require_pci_address));
     }},
    {"bridges", read_bridges},
    {"vendor", [](PciSpec& pci, const Yaml& value) { return value.read_number(pci.vendor); }},
    {"device", [](PciSpec& pci, const Yaml& value) { return value.read_number(pci.device); }},
    {"subsystem_vendor",
     [](PciSpec& pci, const Yaml& value) { return value.read_number(pci.subsystem_vendor); }},
    {"subsystem_device",
     [](PciSpec& pci, const Yaml& value) { return value.read_number(pci.subsystem_device); }},
    {"class", [](PciSpec& pci,
                 const Yaml& value) { return value.read_number(pci.class_code, 0, 0xffffff); }},
    {"revision", [](PciSpec& pci, const Yaml& value) { return value.read_number(pci.revision); }},
    {"driver", [](PciSpec& pci, const Yaml& value) { return read_name(pci.driver, value); }},
    {"bound", [](PciSpec& pci, const Yaml& value) { return assign(pci.bound, value.boolean()); }},
    {"driver_override",
     [](PciSpec& pci, const Yaml& value) { return read_name(pci.driver_override, value); }},
    {"sriov_drivers_autoprobe",
     [](PciSpec& pci, const Yaml& value) {
       return assign(pci.sriov_drivers_autoprobe, value.boolean());
     }},
    {"configured_vfs",
     [](PciSpec& pci, const Yaml& value) { return assign(pci.configured_vfs, value.boolean()); }},
    {"generation",
     [](PciSpec& pci, const Yaml& value) {
       return value.read_number(pci.generation, 0, kMaxPcieGeneration);
     }},
    {"width", [](PciSpec& pci,
                 const Yaml& value) { return value.read_number(pci.width, 1, kMaxPcieWidth); }},
    {"trained_generation",
     [](PciSpec& pci, const Yaml& value) {
       return value.read_number(pci.trained.generation, 1, kMaxPcieGeneration);
     }},
    {"trained_width",
     [](PciSpec& pci, const Yaml& value) {
       return value.read_number(pci.trained.width, 1, kMaxPcieWidth);
     }},
    {"max_payload",
     [](PciSpec& pci, const Yaml& value) { return read_transfer_size(pci.max_payload, value); }},
    {"max_read_request",
     [](PciSpec& pci, const Yaml& value) {
       return read_transfer_size(pci.max_read_request, value);
     }},
    {"acs", [](PciSpec& pci, const Yaml& value) { return assign(pci.acs, value.boolean()); }},
    {"aer", read_aer},
    {"vpd", read_vpd},
    {"vectors",
     [](PciSpec& pci, const Yaml& value) { return value.read_number(pci.vectors, 1, 2048); }},
    {"total_vfs",
     [](PciSpec& pci, const Yaml& value) { return value.read_number(pci.total_vfs, 0, kMaxVfs); }},
    {"files", [](PciSpec& pci, const Yaml& value) { return read_files(pci.files, value); }},
};

}  // namespace

Status read_pci_keys(PciSpec& pci, const Yaml& value) {
  return value.kind == Yaml::Kind::kScalar ? assign(pci.address, value.parsed(require_pci_address))
                                           : read_keys(pci, value, kPciKeys);
}

Status read_name(std::string& name, const Yaml& value, bool pattern) {
  name = TRY(value.string());
  return check_device_name(name, pattern).at(value.origin());
}

}  // namespace hcafs::hw
