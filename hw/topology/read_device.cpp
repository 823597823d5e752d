#include "hw/topology/draft.h"
#include "hw/topology/quantities.h"
#include "hw/topology/read_contents.h"
#include "hw/topology/read_pci.h"
#include "hw/topology/read_port.h"

namespace hcafs::hw {
namespace {

Status read_pci(Draft& draft, const Yaml& value) {
  if (value.is_off()) {
    draft.spec.pci.reset();
    return {};
  }
  PciSpec& pci =
      draft.spec.pci ? *draft.spec.pci : draft.spec.pci.emplace(PciSpec{.driver = "rdma"});

  draft.states_pci_class = draft.states_pci_class || value.find("class");
  return read_pci_keys(pci, value);
}

constexpr Key<AuxiliarySpec> kAuxiliaryDeviceKeys[] = {
    {"name", [](AuxiliarySpec& aux, const Yaml& value) { return read_name(aux.name, value); }},
    {"driver", [](AuxiliarySpec& aux, const Yaml& value) { return read_name(aux.driver, value); }},
};

Status read_auxiliary(std::optional<AuxiliarySpec>& aux, const Yaml& value) {
  aux.reset();
  if (value.is_off()) return {};
  TRY(read_keys(aux.emplace(), value, kAuxiliaryDeviceKeys));
  return aux->name.empty() || aux->driver.empty()
             ? value.located(invalid("an auxiliary device needs a name and a driver"))
             : Status();
}

constexpr Key<DeviceSpec> kAuxiliaryKeys[] = {
    {"rdma", member_key<&DeviceSpec::rdma_auxiliary, read_auxiliary>},
    {"ethernet", member_key<&DeviceSpec::ethernet_auxiliary, read_auxiliary>},
};

template <LinkLayer kLayer>
Status read_port_defaults(Draft& draft, const Yaml& value) {
  if (value.is_off()) {
    draft.port_defaults.erase(kLayer);
    return {};
  }
  for (const std::string_view key : {"link_layer", "count"}) {
    if (const YamlPtr misplaced = value.find(key))
      return misplaced->located(invalid("{} belongs in an entry of ports", key));
  }
  return read_port(
      draft.port_defaults.try_emplace(kLayer, PortSpec{.link_layer = kLayer}).first->second, value);
}

Status read_ib_stats(Draft& draft, const Yaml& value) {
  draft.ib_stats = value.kind == Yaml::Kind::kMap || TRY(value.boolean());
  draft.spec.counters.erase("ib_stats");
  if (!draft.ib_stats) return {};
  TRY(assign(draft.spec.counters["ib_stats"], built_in_counters("ib-stats")));
  return value.kind == Yaml::Kind::kMap ? read_counters(draft.spec.counters, "ib_stats", value)
                                        : Status();
}

Status read_variants(Draft& draft, const Yaml& map) {
  static constexpr Word<bool> kRoles[] = {{"vf", true}, {"roce", true}, {"iwarp", true}};
  TRY(map.expect(Yaml::Kind::kMap));
  for (const auto& [key, value] : map.members) {
    TRY(key->word(kRoles, "variant"));
    if (value->find("variants") || value->find("protocol"))
      return value->located(invalid("a variant cannot have variants"));
    draft.variants[lower_case(key->text)].push_back(value);
    if (value->is_off()) draft.variants.erase(lower_case(key->text));
    if (same_word(key->text, "vf")) draft.forbids_vfs = value->is_off();
  }
  return {};
}

Status read_vf_defaults(Draft& draft, const Yaml& map) {
  TRY(map.expect(Yaml::Kind::kMap));
  if (map.find("variants") || map.find("protocol") || map.find("vf_defaults"))
    return map.located(invalid("a variant cannot have variants"));
  draft.vf_defaults.push_back(map.shared_from_this());
  return {};
}

Status read_protocol(Draft& draft, const Yaml& value) {
  const auto variant = draft.variants.find(lower_case(TRY(value.string())));
  if (variant == draft.variants.end() || variant->first == "vf") {
    return value.located(
        invalid("the model cannot change its protocol to {}", quoted_excerpt(value.text)));
  }
  for (const YamlPtr& keys : variant->second) TRY(draft.read(*keys));
  return {};
}

// Makes the device a virtual function whose physical function is not visible, as in a guest.
Status read_virtual_function(Draft& draft, const Yaml& value) {
  if (!TRY(value.boolean())) return {};
  if (!draft.spec.pci)
    return value.located(invalid("a software device cannot be a virtual function"));
  draft.spec.pci->is_virtual = true;
  draft.spec.pci->total_vfs = 0;
  draft.spec.pci->vpd.clear();
  draft.spec.hwmon.clear();
  draft.spec.subfunctions = draft.spec.lag = false;
  const auto variant = draft.variants.extract("vf");
  const std::vector<YamlPtr> defaults = std::exchange(draft.vf_defaults, {});
  for (const YamlPtr& keys : variant ? variant.mapped() : defaults) TRY(draft.read(*keys));
  return {};
}

Status read_numa_node(Draft& draft, const Yaml& value) {
  draft.spec.numa_node = -1;
  return value.text == "-1" ? Status()
                            : value.read_number(draft.spec.numa_node, 0, kMaxNumaNodes - 1);
}

Status read_bond_name(BondSpec& bond, const Yaml& value) {
  bond.name = TRY(value.string());
  return check_netdev_name(bond.name, true).at(value.origin());
}

constexpr Key<BondSpec> kBondKeys[] = {
    {"name", read_bond_name},
    {"mode", word_key<&BondSpec::mode, kBondModes, "bonding mode">},
};

Status read_bond(Draft& draft, const Yaml& value) {
  draft.spec.bond.reset();
  if (value.is_off()) return {};
  BondSpec& bond = draft.spec.bond.emplace();
  return value.kind == Yaml::Kind::kMap ? read_keys(bond, value, kBondKeys)
                                        : read_bond_name(bond, value);
}

constexpr Word<GuidStyle> kGuidStyles[] = {{"vendor", GuidStyle::kVendor},
                                           {"mac", GuidStyle::kFromMac}};
constexpr Word<bool> kRefreshes[] = {{"full", false}, {"partial", true}};

template <Status (*kRead)(DeviceSpec&, const Yaml&)>
Status spec_key(Draft& draft, const Yaml& value) {
  return kRead(draft.spec, value);
}

template <Literal kName>
Status line_file_key(Draft& draft, const Yaml& value) {
  return read_line_file(draft.spec.files, kName.text, value);
}

constexpr Key<Draft> kDeviceKeys[] = {
    {"model", nullptr},
    {"base", nullptr},
    {"count", nullptr},
    {"name",
     [](Draft& draft, const Yaml& value) { return read_name(draft.spec.name, value, true); }},
    {"driver", [](Draft& draft, const Yaml& value) { return read_name(draft.spec.driver, value); }},
    {"node_type", spec_key<word_key<&DeviceSpec::node_type, kNodeTypes, "node type">>},
    {"fw_ver", spec_key<text_key<&DeviceSpec::fw_ver>>},
    {"node_desc",
     [](Draft& draft, const Yaml& value) {
       return value.text.size() > kMaxNodeDesc
                  ? value.located(invalid("node_desc holds {} bytes at most", kMaxNodeDesc))
                  : assign(draft.spec.node_desc, value.string());
     }},
    {"node_desc_writable", spec_key<flag_key<&DeviceSpec::node_desc_writable>>},
    {"hca_type", line_file_key<"hca_type">},
    {"hw_rev", line_file_key<"hw_rev">},
    {"board_id", line_file_key<"board_id">},
    {"verbs_abi",
     [](Draft& draft, const Yaml& value) {
       draft.spec.verbs_abi.reset();
       return value.is_off() ? Status() : value.read_number(draft.spec.verbs_abi.emplace());
     }},
    {"newlines", spec_key<flag_key<&DeviceSpec::newlines>>},
    {"resource_dump", spec_key<flag_key<&DeviceSpec::resource_dump>>},
    {"driver_node", spec_key<flag_key<&DeviceSpec::driver_node>>},
    {"subfunctions", spec_key<flag_key<&DeviceSpec::subfunctions>>},
    {"lag", spec_key<flag_key<&DeviceSpec::lag>>},
    {"refresh",
     spec_key<word_key<&DeviceSpec::first_counter_renews, kRefreshes, "kind of refresh">>},
    {"oui", spec_key<number_key<&DeviceSpec::oui, 0, 0xffffff>>},
    {"guid_style", spec_key<word_key<&DeviceSpec::guid_style, kGuidStyles, "GUID style">>},
    {"node_guid", spec_key<parsed_key<&DeviceSpec::node_guid, require_guid>>},
    {"sys_image_guid", spec_key<parsed_key<&DeviceSpec::sys_image_guid, require_guid>>},
    {"pci", read_pci},
    {"numa_node", read_numa_node},
    {"hwmon",
     [](Draft& draft, const Yaml& value) {
       draft.spec.hwmon.clear();
       return value.is_off() ? Status() : read_name(draft.spec.hwmon, value);
     }},
    {"temperature", spec_key<parsed_key<&DeviceSpec::temperature, parse_celsius>>},
    {"functions", spec_key<number_key<&DeviceSpec::functions, 1, kMaxFunctions>>},
    {"auxiliary",
     [](Draft& draft, const Yaml& value) { return read_keys(draft.spec, value, kAuxiliaryKeys); }},
    {"bond", read_bond},
    {"rdma", spec_key<flag_key<&DeviceSpec::rdma>>},
    {"sfnum",
     [](Draft& draft, const Yaml& value) { return value.read_number(draft.spec.sfnum.emplace()); }},
    {"shares_function", spec_key<flag_key<&DeviceSpec::shares_function>>},
    {"ib_stats", read_ib_stats},
    {"hw_counters",
     [](Draft& draft, const Yaml& value) {
       return read_counters(draft.spec.counters, "hw_counters", value);
     }},
    {"counter_directories", spec_key<member_key<&DeviceSpec::counters, read_counter_directories>>},
    {"files", spec_key<member_key<&DeviceSpec::files, read_files>>},
    {"link_layer", word_key<&Draft::link_layer, kLinkLayers, "link layer">},
    {"infiniband", read_port_defaults<LinkLayer::kInfiniBand>},
    {"ethernet", read_port_defaults<LinkLayer::kEthernet>},
    {"unknown", read_port_defaults<LinkLayer::kUnknown>},
    {"ports",
     [](Draft& draft, const Yaml& value) {
       draft.ports = value.shared_from_this();
       return value.kind == Yaml::Kind::kScalar ? Status() : value.expect(Yaml::Kind::kList);
     }},
    {"variants", read_variants},
    {"vf_defaults", read_vf_defaults},
    {"protocol", read_protocol},
    {"virtual_function", read_virtual_function},
};

}  // namespace

Status Draft::read(const Yaml& map) { return read_keys(*this, map, kDeviceKeys); }

}  // namespace hcafs::hw
