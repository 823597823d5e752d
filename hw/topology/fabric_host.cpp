#include "hw/topology/fabric_host.h"

#include <algorithm>
#include <set>

#include "hw/host/codes.h"
#include "hw/topology/cluster.h"
#include "hw/topology/fabric_adapters.h"

namespace hcafs::hw {
namespace {

// A device id of 0 means that the file gives none. The description may then tell the model.
bool is_model_of(const DeviceSpec& spec, const FabricNode& node) {
  if (!spec.pci || spec.node_type != NodeType::kCa) return false;
  if (node.device != 0) return spec.pci->device == node.device && vendor_oui(spec) == node.vendor;
  return spec.ports.front()->link_layer == LinkLayer::kInfiniBand &&
         (spec.node_desc == node.description ||
          (spec.driver != "mlx5" && Described(node).adapter.starts_with(spec.driver)));
}

// The InfiniBand drivers, whose names start the kernel's names for their devices. A driver that has
// no model has the keys that build its adapter on `generic`.
constexpr Word<std::string_view> kAdapterDrivers[] = {
    {"mlx5", ""},
    {"mlx4", ""},
    {"hfi1", ""},
    {"ipath", ""},
    {"ehca", ""},
    {"qib",
     "driver: qib, verbs_abi: 2, oui: 0x001175, infiniband: {rate: 4X QDR}, "
     "pci: {vendor: 0x1077, device: 0x7322, driver: ib_qib}"},
    {"mthca",
     "driver: mthca, verbs_abi: 1, oui: 0x0002c9, infiniband: {rate: 4X DDR}, "
     "pci: {vendor: 0x15b3, device: 0x6282, driver: ib_mthca}"}};

Word<std::string_view> described_driver(const FabricNode& node) {
  const std::string adapter = Described(node).adapter;
  for (const auto& driver : kAdapterDrivers) {
    if (adapter.starts_with(driver.name)) return driver;
  }
  return {};
}

Speed fastest_link(const FabricNode& node) {
  Speed fastest = Speed::kSdr;
  for (const FabricPort& port : node.ports) fastest = std::max(fastest, port.rate.speed);
  return fastest;
}

// The ConnectX for a node that has no model of its own.
std::string stand_in_model(const FabricNode& node) {
  const Speed fastest = fastest_link(node);
  if (fastest == Speed::kXdr) return "connectx-8";
  // The ConnectX-7 has dropped the speeds between SDR and FDR.
  const bool is_old_speed = fastest > Speed::kSdr && fastest < Speed::kFdr;
  return node.device == 0 && is_old_speed ? "connectx-4" : "connectx-7";
}

// Returns a warning if the file contradicts the model.
std::optional<std::string> misfit_of(const DeviceSpec& spec, const FabricNode& node) {
  const std::string_view driver = described_driver(node).name;
  if (!driver.empty() && driver != spec.driver)
    return fmt::format("{} names the driver {}, but hcafs simulates it as a {}, whose driver is {}",
                       in_quotes(node.description), driver, spec.model, spec.driver);
  if (const Speed fastest = fastest_link(node);
      node.device == 0 && fastest > spec.ports.front()->rate.speed)
    return fmt::format("{} keeps its {} link, although a real {} adapter of its kind is slower",
                       in_quotes(node.description), word_for(kSpeeds, fastest), spec.driver);
  return std::nullopt;
}

// Uses the node's own model. If there is none, uses a ConnectX that can run at the node's rate,
// with the node's device id. Adds a line to `notes` if the model does not fit.
Result<DeviceSpecPtr> device_for(Catalogue& catalogue, const FabricNode& node,
                                 std::vector<std::string>& notes) {
  std::string model = stand_in_model(node);
  std::string own_keys = fmt::format("pci: {{device: {}}}", node.device);
  if (node.device == 0) {
    own_keys = described_driver(node).value;
    if (!own_keys.empty()) model = "generic";
  }
  std::vector<std::string> names = catalogue.names();
  // The likely ones first, since each is parsed when it is asked for. The plain one comes before
  // its variants.
  std::sort(names.begin(), names.end(), [](const std::string& one, const std::string& other) {
    return std::pair(!one.starts_with("connectx"), one) <
           std::pair(!other.starts_with("connectx"), other);
  });
  for (const std::string& name : names) {
    if (!is_model_of(*TRY(catalogue.model(name)), node)) continue;
    model = name;
    if (node.device == 0) own_keys.clear();
    break;
  }
  const std::string keys =
      fmt::format("{{model: {}, link_layer: infiniband, ports: {}, {}}}", model, node.last_port(),
                  own_keys.empty() ? "pci: {}" : own_keys);
  auto spec =
      std::make_shared<DeviceSpec>(*TRY(catalogue.device(*TRY(parse_yaml({"the fabric", keys})))));
  if (auto misfit = misfit_of(*spec, node)) notes.push_back(std::move(*misfit));
  const Described described(node);
  const std::size_t place = spec->name.find("%d");
  if (const auto number = described.number();
      described.counts_from_one() && number && place != std::string::npos) {
    spec->name.replace(place, 2, std::to_string(*number));
  } else if (!described.counts_from_one() && check_device_name(described.adapter)) {
    spec->name = described.adapter;
  }
  return spec;
}

// Hands out the ports of a host's adapters.
class CableAssigner {
 public:
  CableAssigner(const Wiring& wiring, const Adapters& adapters, bool with_empty_ports)
      : wiring_(wiring), manager_lid_(manager_lid_in(wiring)) {
    for (const std::uint32_t node : adapters) {
      for (PortRef end{node, 1}; end.port <= wiring.nodes[node].last_port(); ++end.port) {
        if (with_empty_ports || wiring.port(end).peer) placeholders_.push_back(end);
      }
    }
  }

  DeviceSpecPtr cabled(const DeviceSpec& given) {
    auto spec = std::make_shared<DeviceSpec>(given);
    bool is_first = true;
    for (PortSpecPtr& each : spec->ports) {
      // A fabric file has only the default subnet.
      if (each->link_layer != LinkLayer::kInfiniBand || !each->subnet.empty()) continue;
      auto port = std::make_shared<PortSpec>(*each);
      each = port;
      port->sm_lid = manager_lid_;
      port->lid.reset();
      const bool has_cable_of_its_own =
          !spec->sfnum && !spec->shares_function && spec->node_type != NodeType::kSwitch;
      if (!has_cable_of_its_own) continue;
      if (next_ == placeholders_.size()) {
        port->link = LinkState::kDown;
        ++uncabled;
        continue;
      }
      const PortRef placeholder = placeholders_[next_++];
      take_port(*port, wiring_.port(placeholder));
      const FabricNode& node = wiring_.nodes[placeholder.node];
      const bool is_shared = is_one_of(taken, placeholder.node);
      if (!is_shared) taken.push_back(placeholder.node);
      if (!is_first && !is_shared) ++merged;
      if (!std::exchange(is_first, false)) continue;
      spec->node_guid = is_shared ? port->guid : node.guid;
      spec->sys_image_guid = node.sys_image_guid;
      spec->node_desc = node.description;
      spec->has_own_node_desc = true;
    }
    if (const DeviceSpecPtr vf = spec->variant("vf"))
      spec->variants["vf"] =
          with_each_port(*vf, [&](PortSpec& port) { port.sm_lid = manager_lid_; });
    return spec;
  }

  // The nodes that have given a cable.
  Adapters taken;
  std::size_t uncabled = 0;
  // Adapters that have become a further port of another.
  std::size_t merged = 0;
  [[nodiscard]] bool is_unused() const { return next_ == 0; }

 private:
  void take_port(PortSpec& port, const FabricPort& placeholder) const {
    port.link = std::min(port.link, placeholder.link);
    if (!placeholder.peer) return;
    port.guid = placeholder.guid;
    port.rate = placeholder.rate;
    port.lid_mask_count = placeholder.lmc;
    if (is_unicast(placeholder.lid)) {
      port.lid = placeholder.lid;
    } else {
      port.unassigned_lid = placeholder.lid;
    }
    if (placeholder.lid == manager_lid_) port.cap_mask |= kRunsSubnetManager;
  }

  const Wiring& wiring_;
  Lid manager_lid_;
  std::vector<PortRef> placeholders_;
  std::size_t next_ = 0;
};

}  // namespace

Lid manager_lid_in(const Wiring& wiring) {
  std::pair<bool, Lid> best{true, 0xffff};
  for (const FabricNode& node : wiring.nodes) {
    for (const FabricPort& port : node.ports) {
      if (is_unicast(port.lid))
        best = std::min(best, {port.lid != 1 && !node.is_switch(), port.lid});
    }
  }
  return is_unicast(best.second) ? best.second : Lid{1};
}

Result<TakenCables> take_cables(Topology& topology, const Wiring& wiring, const Adapters& adapters,
                                bool takes_adapters, const std::string& file_name) {
  std::vector<std::string> notes;
  if (takes_adapters) {
    if (adapters.size() > kMaxDevices)
      return invalid("{}: a host has at most {} devices", file_name, kMaxDevices);
    for (const std::uint32_t each : adapters)
      topology.devices.push_back(
          {TRY(device_for(*topology.catalogue, wiring.nodes[each], notes)), 1, file_name});
    // Adapters that are known only by their card may be described alike.
    std::set<std::string> names;
    for (Topology::Group& group : topology.devices) {
      if (names.insert(group.spec->name).second) continue;
      auto spec = std::make_shared<DeviceSpec>(*group.spec);
      spec->name = TRY(topology.catalogue->model(spec->model))->name;
      group.spec = spec;
    }
  }
  CableAssigner assigner(wiring, adapters, takes_adapters);
  topology.edit_devices([&](const DeviceSpec& spec) { return assigner.cabled(spec); });
  if (assigner.uncabled > 0)
    notes.push_back(fmt::format(
        "{} has no cable for the last {} of the topology's InfiniBand ports, which stay down",
        file_name, assigner.uncabled));
  if (assigner.merged > 0)
    notes.push_back(fmt::format(
        "{} adapters of {} show as further ports of the topology's devices, and not as nodes",
        assigner.merged, file_name));
  if (assigner.is_unused())
    notes.push_back(fmt::format("the topology has no InfiniBand port to cable to {}", file_name));
  return TakenCables{std::move(assigner.taken), std::move(notes)};
}

Result<std::vector<std::string>> join_fabric(Topology& topology, FabricFile file,
                                             const std::optional<std::string>& node,
                                             bool takes_adapters) {
  Adapters adapters = TRY(adapters_of_host(file, node));
  const TakenCables taken =
      TRY(take_cables(topology, file.wiring, adapters, takes_adapters, file.name));
  for (const std::uint32_t each : taken.nodes) file.wiring.nodes[each].is_placeholder = true;
  file.notes.insert(file.notes.end(), taken.notes.begin(), taken.notes.end());
  topology.fabric.is_present = true;
  topology.fabric.tree.reset();
  topology.fabric.wiring = std::make_shared<Wiring>(std::move(file.wiring));
  topology.cluster = std::make_shared<Cluster>(topology.fabric.wiring, std::move(adapters));
  return std::move(file.notes);
}

}  // namespace hcafs::hw
