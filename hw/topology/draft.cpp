#include "hw/topology/draft.h"

#include "hw/host/pcie.h"
#include "hw/topology/footprint.h"
#include "hw/topology/read_contents.h"
#include "hw/topology/read_port.h"

namespace hcafs::hw {
namespace {

// `keys` is null for a port that is all defaults.
Result<PortSpecPtr> make_port(const Draft& draft, LinkLayer layer, const Yaml* keys,
                              const Yaml& where) {
  const auto defaults = draft.port_defaults.find(layer);
  if (defaults == draft.port_defaults.end() && !draft.port_defaults.empty()) {
    return where.located(
        invalid("the model {} has no {} ports", draft.spec.model, word_for(kLinkLayers, layer)));
  }
  auto port = std::make_shared<PortSpec>(draft.port_defaults.empty() ? PortSpec{.link_layer = layer}
                                                                     : defaults->second);
  if (draft.ib_stats) port->counters.try_emplace("stats", *built_in_counters("port-stats"));
  if (keys != nullptr && keys->kind != Yaml::Kind::kNull) TRY(read_port(*port, *keys));
  if (const Status checked = check_port(port); !checked) return where.located(checked.error());
  return port;
}

Status make_ports(const Draft& draft, DeviceSpec& spec, const Yaml& where) {
  const bool is_switch = spec.node_type == NodeType::kSwitch;
  if (!draft.ports || draft.ports->kind == Yaml::Kind::kScalar) {
    spec.switch_ports =
        draft.ports ? static_cast<std::uint32_t>(TRY(draft.ports->number(1, kMaxPortsPerDevice)))
                    : 1;
    spec.ports.assign(is_switch ? 1 : spec.switch_ports,
                      TRY(make_port(draft, draft.link_layer, nullptr, where)));
    return {};
  }
  Footprint footprint;
  for (const YamlPtr& keys : draft.ports->items) {
    const YamlPtr layer = keys->find("link_layer");
    const YamlPtr count = keys->find("count");
    const PortSpecPtr port =
        TRY(make_port(draft, layer ? TRY(layer->word(kLinkLayers, "link layer")) : draft.link_layer,
                      keys.get(), *keys));
    TRY(footprint.add(*port).at(keys->origin()));
    spec.ports.insert(spec.ports.end(), count ? TRY(count->number(1, kMaxPortsPerDevice)) : 1,
                      port);
    if (spec.ports.size() > kMaxPortsPerDevice)
      return keys->located(
          invalid("more than the limit of {} ports on a device", kMaxPortsPerDevice));
  }
  if (spec.ports.empty()) return draft.ports->located(invalid("a device needs a port"));
  if (is_switch && draft.ports->items.size() > 1)
    return draft.ports->located(
        invalid("a switch shows only port 0: list one port, and give it a count"));
  spec.switch_ports = static_cast<std::uint32_t>(spec.ports.size());
  if (is_switch) spec.ports.resize(1);
  return {};
}

// Where `files` state a max_link_width or max_link_speed above the card's link, that becomes the
// card's, and its link the trained one. Format version 1 has no other way to say so.
void adopt_stated_maximum(PciSpec& pci) {
  const auto stated = [&](const char* name) {
    const auto file = pci.files.find(name);
    return file != pci.files.end() ? std::string(trimmed(file->second.text)) : "";
  };
  if (pci.generation == 0 || pci.is_virtual) return;
  if (const auto width = parse_digits(stated("max_link_width"));
      width && *width > pci.width && *width <= kMaxPcieWidth) {
    pci.trained.width = std::exchange(pci.width, static_cast<std::uint8_t>(*width));
    pci.files.erase("max_link_width");
  }
  for (auto generation = static_cast<std::uint8_t>(pci.generation + 1);
       generation <= kMaxPcieGeneration; ++generation) {
    if (stated("max_link_speed") != speed_name(PcieLink{generation, 1})) continue;
    pci.trained.generation = std::exchange(pci.generation, generation);
    pci.files.erase("max_link_speed");
  }
}

Result<std::shared_ptr<DeviceSpec>> make_spec(const Draft& draft, const Yaml& where) {
  auto spec = std::make_shared<DeviceSpec>(draft.spec);
  TRY(make_ports(draft, *spec, where));
  for (auto& [path, file] : spec->files) {
    if (file.is_line && !spec->newlines) file.text.pop_back();
  }
  if (!spec->pci) return spec;
  for (const PciSpec& bridge : spec->pci->bridges) {
    if (!spec->pci->address && (bridge.address || spec->pci->bridges.size() > 1))
      return where.located(invalid("pci has bridges but no address"));
    if (spec->pci->address && !bridge.address)
      return where.located(invalid("pci has an address, so each bridge needs one"));
  }
  adopt_stated_maximum(*spec->pci);
  if (!draft.states_pci_class)
    spec->pci->class_code =
        spec->ports.front()->link_layer == LinkLayer::kInfiniBand ? 0x020700 : 0x020000;
  return spec;
}

// A virtual function is the same kind of hardware, but has none of its parent's identity.
void make_virtual(Draft& draft, const DeviceSpec& physical) {
  draft.spec.name = "rdma%d";
  draft.spec.node_guid = draft.spec.sys_image_guid = std::nullopt;
  draft.spec.functions = 1;
  draft.spec.rdma = true;
  draft.spec.bond.reset();
  draft.spec.sfnum.reset();
  std::erase_if(draft.spec.files,
                [](const auto& file) { return file.first.find('/') != std::string::npos; });
  PciSpec& pci = draft.spec.pci.value();
  pci.address.reset();
  pci.bridges.clear();
  pci.files.clear();
  pci.vpd.clear();
  pci.aer.clear();
  pci.trained = {};
  pci.bound = true;
  pci.driver_override.clear();
  pci.is_virtual = true;
  pci.total_vfs = pci.generation = 0;
  draft.link_layer = physical.ports.front()->link_layer;
  if (draft.ports && draft.ports->kind != Yaml::Kind::kScalar) draft.ports = nullptr;
  for (auto& [layer, port] : draft.port_defaults) {
    if (layer == draft.link_layer) port.rate = physical.ports.front()->rate;
    port.lid.reset();
    port.guid.reset();
    port.mac.reset();
    port.addresses.clear();
    port.statistics.clear();
    port.module = ModuleState::kIn;
    port.carrier_losses = 0;
    port.netdev_up = pci.configured_vfs || layer != LinkLayer::kEthernet;
    // The physical link is up, whatever the subnet manager makes of the function.
    if (!pci.configured_vfs && layer == LinkLayer::kInfiniBand) {
      port.down_phys_state = PhysState::kLinkUp;
      port.down_rate.reset();
    }
    if (port.netdev.find('%') == std::string::npos) port.netdev.clear();
  }
}

// A capture that was made while its model had no virtual functions states sriov_totalvfs as a plain
// file. Such a capture must replay as it did.
bool needs_default_vf(const Draft& draft) {
  const std::optional<PciSpec>& pci = draft.spec.pci;
  return pci && pci->total_vfs > 0 && !pci->files.contains("sriov_totalvfs") &&
         !draft.variants.contains("vf") && !draft.forbids_vfs;
}

Result<DeviceSpecPtr> make_default_vf(const Draft& parent, const DeviceSpec& physical,
                                      const Yaml& where) {
  Draft vf = parent;
  make_virtual(vf, physical);
  if (physical.name.find('%') != std::string::npos) vf.spec.name = physical.name;
  for (const YamlPtr& keys : parent.vf_defaults) TRY(vf.read(*keys));
  if (!vf.spec.pci) return where.located(invalid("vf_defaults cannot remove pci"));
  return TRY(make_spec(vf, where));
}

// The RDMA device, the addresses and the counters go to the bond. The leg keeps the link.
Status split_off_bond(DeviceSpec& leg) {
  if (!leg.lag || !leg.pci || leg.ports.size() != 1 ||
      leg.ports.front()->link_layer != LinkLayer::kEthernet || leg.ports.front()->netdev.empty())
    return invalid(
        "a bond is made of functions with lag, as mlx5's are, and one Ethernet port with a netdev");
  auto bond = std::make_shared<DeviceSpec>(leg);
  if (bond->name == leg.driver + "_%d") bond->name = leg.driver + "_bond_%d";
  bond->ethernet_auxiliary.reset();
  bond->variants.clear();
  PortSpec master = *leg.ports.front();
  PortSpec slave = master;
  master.netdev = leg.bond.value().name;
  master.link = LinkState::kUp;
  master.module = ModuleState::kIn;
  master.netdev_up = true;
  master.carrier_losses = 0;
  master.statistics.clear();
  master.netdev_files.clear();
  master.ethtool_counters = nullptr;
  bond->ports = {std::make_shared<PortSpec>(std::move(master))};
  slave.addresses.clear();
  leg.ports = {std::make_shared<PortSpec>(std::move(slave))};
  leg.rdma = false;
  leg.name = leg.driver + "_%d";
  leg.variants["bond"] = std::move(bond);
  return {};
}

}  // namespace

Result<DeviceSpecPtr> Draft::finish(const Yaml& where) const {
  if (spec.pci && spec.pci->is_virtual && spec.pci->total_vfs > 0)
    return where.located(
        invalid("a virtual function cannot have virtual functions: remove total_vfs"));
  auto finished = TRY(make_spec(*this, where));
  for (const auto& [role, layers] : variants) {
    if (role == "vf" && !spec.pci) continue;
    Draft variant = *this;
    if (role == "vf") make_virtual(variant, *finished);
    for (const YamlPtr& keys : layers) TRY(variant.read(*keys));
    if (variant.spec.pci.has_value() != spec.pci.has_value())
      return where.located(invalid("the variant {} cannot add or remove pci", role));
    const auto made = make_spec(variant, where);
    // Ports configured for one protocol may not suit the other. That variant is then left out.
    if (!made && role == "vf") return made.error();
    if (made) finished->variants[role] = *made;
  }
  if (needs_default_vf(*this))
    finished->variants["vf"] = TRY(make_default_vf(*this, *finished, where));
  if (spec.bond) TRY(split_off_bond(*finished).at(where.origin()));
  return finished;
}

}  // namespace hcafs::hw
