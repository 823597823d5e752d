#include "hw/topology/fabric_host.h"

#include <algorithm>
#include <set>

#include "hw/host/codes.h"
#include "hw/topology/fabric_adapters.h"

namespace hcafs::hw {
namespace {

// ibnetdiscover does not name the subnet manager. Assume LID 1, or else the lowest switch LID.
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

// Uses the model with the node's device id. If there is none, uses a ConnectX-7 with that id.
Result<DeviceSpecPtr> device_for(Catalogue& catalogue, const FabricNode& node) {
  std::string model = "connectx-7";
  std::vector<std::string> names = catalogue.names();
  // The likely ones first, since each is parsed when it is asked for. The plain one comes before
  // its variants.
  std::sort(names.begin(), names.end(), [](const std::string& one, const std::string& other) {
    return std::pair(!one.starts_with("connectx"), one) <
           std::pair(!other.starts_with("connectx"), other);
  });
  for (const std::string& name : names) {
    const DeviceSpecPtr spec = TRY(catalogue.model(name));
    if (!spec->pci || spec->pci->device != node.device || vendor_oui(*spec) != node.vendor ||
        spec->node_type != NodeType::kCa)
      continue;
    model = name;
    break;
  }
  const std::string keys =
      fmt::format("{{model: {}, link_layer: infiniband, ports: {}, pci: {{device: {}}}}}", model,
                  node.last_port(), node.device);
  auto spec =
      std::make_shared<DeviceSpec>(*TRY(catalogue.device(*TRY(parse_yaml({"the fabric", keys})))));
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
  CableAssigner(Wiring& wiring, const Adapters& adapters, bool with_empty_ports)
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
      if (each->link_layer != LinkLayer::kInfiniBand) continue;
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
      FabricNode& node = wiring_.nodes[placeholder.node];
      const bool is_shared = std::exchange(node.is_placeholder, true);
      if (!is_first && !is_shared) ++merged;
      if (!std::exchange(is_first, false)) continue;
      spec->node_guid = is_shared ? port->guid : node.guid;
      spec->sys_image_guid = node.sys_image_guid;
      spec->node_desc = node.description;
    }
    if (const DeviceSpecPtr vf = spec->variant("vf"))
      spec->variants["vf"] =
          with_each_port(*vf, [&](PortSpec& port) { port.sm_lid = manager_lid_; });
    return spec;
  }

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

  Wiring& wiring_;
  Lid manager_lid_;
  std::vector<PortRef> placeholders_;
  std::size_t next_ = 0;
};

}  // namespace

Result<std::vector<std::string>> join_fabric(Topology& topology, FabricFile file,
                                             const std::optional<std::string>& node,
                                             bool takes_adapters) {
  Wiring& wiring = file.wiring;
  const Adapters adapters = TRY(adapters_of_host(file, node));
  if (takes_adapters) {
    if (adapters.size() > kMaxDevices)
      return invalid("{}: a host has at most {} devices", file.name, kMaxDevices);
    for (const std::uint32_t each : adapters)
      topology.devices.push_back(
          {TRY(device_for(*topology.catalogue, wiring.nodes[each])), 1, file.name});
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
    file.notes.push_back(fmt::format(
        "{} has no cable for the last {} of the topology's InfiniBand ports, which stay down",
        file.name, assigner.uncabled));
  if (assigner.merged > 0)
    file.notes.push_back(fmt::format(
        "{} adapters of {} show as further ports of the topology's devices, and not as nodes",
        assigner.merged, file.name));
  if (assigner.is_unused())
    file.notes.push_back(
        fmt::format("the topology has no InfiniBand port to cable to {}", file.name));
  topology.fabric.is_present = true;
  topology.fabric.tree.reset();
  topology.fabric.wiring = std::make_shared<Wiring>(std::move(wiring));
  return std::move(file.notes);
}

}  // namespace hcafs::hw
