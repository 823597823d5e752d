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
    {"address", parsed_key<&PciSpec::address, require_pci_address>},
    {"bridges", read_bridges},
    {"vendor", number_key<&PciSpec::vendor>},
    {"device", number_key<&PciSpec::device>},
    {"subsystem_vendor", number_key<&PciSpec::subsystem_vendor>},
    {"subsystem_device", number_key<&PciSpec::subsystem_device>},
    {"class", number_key<&PciSpec::class_code, 0, 0xffffff>},
    {"revision", number_key<&PciSpec::revision>},
    {"driver", [](PciSpec& pci, const Yaml& value) { return read_name(pci.driver, value); }},
    {"bound", flag_key<&PciSpec::bound>},
    {"driver_override",
     [](PciSpec& pci, const Yaml& value) { return read_name(pci.driver_override, value); }},
    {"sriov_drivers_autoprobe", flag_key<&PciSpec::sriov_drivers_autoprobe>},
    {"configured_vfs", flag_key<&PciSpec::configured_vfs>},
    {"generation", number_key<&PciSpec::generation, 0, kMaxPcieGeneration>},
    {"width", number_key<&PciSpec::width, 1, kMaxPcieWidth>},
    {"trained_generation",
     [](PciSpec& pci, const Yaml& value) {
       return value.read_number(pci.trained.generation, 1, kMaxPcieGeneration);
     }},
    {"trained_width",
     [](PciSpec& pci, const Yaml& value) {
       return value.read_number(pci.trained.width, 1, kMaxPcieWidth);
     }},
    {"max_payload", member_key<&PciSpec::max_payload, read_transfer_size>},
    {"max_read_request", member_key<&PciSpec::max_read_request, read_transfer_size>},
    {"acs", flag_key<&PciSpec::acs>},
    {"aer", read_aer},
    {"vpd", read_vpd},
    {"vectors", number_key<&PciSpec::vectors, 1, 2048>},
    {"total_vfs", number_key<&PciSpec::total_vfs, 0, kMaxVfs>},
    {"files", member_key<&PciSpec::files, read_files>},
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
