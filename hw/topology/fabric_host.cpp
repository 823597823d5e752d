#include "hw/topology/fabric_host.h"

#include <algorithm>
#include <set>

#include "hw/host/codes.h"

namespace hcafs::hw {
namespace {

using Adapters = std::vector<std::uint32_t>;

// What rdma-ndd and the vendor's scripts write: "node17 mlx5_3" or "node17 HCA-4".
struct Described {
  std::string host;
  std::string adapter;

  explicit Described(const FabricNode& node) {
    const std::vector<std::string> words = split(node.description, ' ');
    if (words.size() != 2 || same_word(words[0], "localhost")) return;
    host = lower_case(words[0]);
    adapter = words[1];
  }
  // The N of mlx5_N, or of HCA-N less one.
  [[nodiscard]] std::optional<std::uint64_t> number() const {
    const auto digits = parse_digits(adapter.substr(adapter.find_last_of("-_") + 1));
    return digits && counts_from_one() && *digits > 0 ? *digits - 1 : digits;
  }
  [[nodiscard]] bool counts_from_one() const { return same_word(adapter.substr(0, 4), "HCA-"); }
};

bool is_adapter(const FabricNode& node) {
  constexpr std::uint16_t kAggregationNode = 0xcf09;
  return node.type == NodeType::kCa && node.device != kAggregationNode;
}

template <typename Matches>
Adapters adapters_where(const Wiring& wiring, Matches matches) {
  Adapters found;
  for (std::uint32_t node = 0; node < wiring.nodes.size(); ++node) {
    if (is_adapter(wiring.nodes[node]) && matches(wiring.nodes[node])) found.push_back(node);
  }
  return found;
}

// Several hosts may have one name, as fresh installs do. Their adapters' names then repeat.
bool are_of_one_host(const Wiring& wiring, const Adapters& adapters) {
  std::set<std::string> hosts;
  std::set<std::string> names;
  for (const std::uint32_t each : adapters) {
    const Described described(wiring.nodes[each]);
    hosts.insert(described.host);
    names.insert(described.adapter);
  }
  return hosts.size() == 1 && names.size() == adapters.size();
}

// Those with its host's name; or, if that tells nothing, those of its card.
Adapters host_of(const Wiring& wiring, const FabricNode& adapter) {
  const std::string host = Described(adapter).host;
  Adapters found =
      adapters_where(wiring, [&](const FabricNode& each) { return Described(each).host == host; });
  if (host.empty() || !are_of_one_host(wiring, found)) {
    found = adapters_where(wiring, [&](const FabricNode& each) {
      return each.guid == adapter.guid ||
             (each.sys_image_guid == adapter.sys_image_guid && each.sys_image_guid != Guid());
    });
  }
  const auto rank = [&](std::uint32_t node) {
    const Described described(wiring.nodes[node]);
    return std::tuple(described.number(), described.adapter, wiring.nodes[node].guid);
  };
  std::sort(found.begin(), found.end(),
            [&](auto one, auto other) { return rank(one) < rank(other); });
  return found;
}

Result<std::uint32_t> named_adapter(const Wiring& wiring, const std::string& name) {
  const std::string wanted = lower_case(trimmed(name));
  const auto lid = wanted.starts_with("lid:") ? parse_digits(wanted.substr(4)) : std::nullopt;
  const auto guid = parse_guid(wanted);
  const auto is_named = [&](const FabricNode& node) {
    return same_word(trimmed(node.description), wanted) || node.guid == guid ||
           std::any_of(node.ports.begin(), node.ports.end(), [&](const FabricPort& port) {
             return (is_unicast(port.lid) && port.lid == lid) || (port.peer && port.guid == guid);
           });
  };
  const auto first_label = [](const std::string& host) { return host.substr(0, host.find('.')); };
  Adapters found = adapters_where(wiring, is_named);
  bool is_one = found.size() == 1;
  for (const bool is_short : {false, true}) {
    if (!found.empty() || wanted.empty()) break;
    found = adapters_where(wiring, [&](const FabricNode& each) {
      const std::string host = Described(each).host;
      return is_short ? !host.empty() && first_label(host) == first_label(wanted) : host == wanted;
    });
    is_one = are_of_one_host(wiring, found);
  }
  if (is_one) return found.front();
  if (!found.empty())
    return invalid("{} names {} adapters of several hosts: choose one as lid:N",
                   quoted_excerpt(name), found.size());
  if (std::any_of(wiring.nodes.begin(), wiring.nodes.end(), is_named))
    return invalid("{} is no host's adapter", quoted_excerpt(name));
  std::set<std::string> hosts;
  for (const FabricNode& node : wiring.nodes) hosts.insert(Described(node).host);
  hosts.erase("");
  return unknown("node", name, std::vector(hosts.begin(), hosts.end()), ENOENT);
}

Result<std::uint32_t> default_adapter(FabricFile& file) {
  const Wiring& wiring = file.wiring;
  if (file.origin != kNoNode && is_adapter(wiring.nodes[file.origin])) return file.origin;
  const Adapters all = adapters_where(wiring, [](const FabricNode&) { return true; });
  if (all.empty()) return invalid("{} has no adapter, so no host can be in it", file.name);
  file.notes.push_back(fmt::format(
      "{} names no host that ran the tool, so we are that of {}; --node chooses another", file.name,
      in_quotes(wiring.nodes[all.front()].description)));
  return all.front();
}

// The file does not say. A subnet manager mostly gives its own port the first LID.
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

// The model with that device id, or else a ConnectX that goes by it.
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
class Seating {
 public:
  Seating(Wiring& wiring, const Adapters& adapters, bool with_empty_ports)
      : wiring_(wiring), manager_lid_(manager_lid_in(wiring)) {
    for (const std::uint32_t node : adapters) {
      for (End end{node, 1}; end.port <= wiring.nodes[node].last_port(); ++end.port) {
        if (with_empty_ports || wiring.port(end).peer) seats_.push_back(end);
      }
    }
  }

  DeviceSpecPtr seated(const DeviceSpec& given) {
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
      if (next_ == seats_.size()) {
        port->link = LinkState::kDown;
        ++unseated;
        continue;
      }
      const End seat = seats_[next_++];
      take_port(*port, wiring_.port(seat));
      FabricNode& node = wiring_.nodes[seat.node];
      const bool is_shared = std::exchange(node.is_seat, true);
      if (!is_first && !is_shared) ++merged;
      if (!std::exchange(is_first, false)) continue;
      spec->node_guid = is_shared ? port->guid : node.guid;
      spec->sys_image_guid = node.sys_image_guid;
      spec->node_desc = node.description;
    }
    if (const DeviceSpecPtr vf = spec->variant("vf")) spec->variants["vf"] = managed(*vf);
    return spec;
  }

  std::size_t unseated = 0;
  // Adapters that have become a further port of another.
  std::size_t merged = 0;
  [[nodiscard]] bool is_unused() const { return next_ == 0; }

 private:
  [[nodiscard]] DeviceSpecPtr managed(DeviceSpec spec) const {
    for (PortSpecPtr& each : spec.ports) {
      auto port = std::make_shared<PortSpec>(*each);
      port->sm_lid = manager_lid_;
      each = port;
    }
    return std::make_shared<DeviceSpec>(std::move(spec));
  }

  void take_port(PortSpec& port, const FabricPort& seat) const {
    port.link = std::min(port.link, seat.link);
    if (!seat.peer) return;
    port.guid = seat.guid;
    port.rate = seat.rate;
    port.lid_mask_count = seat.lmc;
    if (is_unicast(seat.lid)) {
      port.lid = seat.lid;
    } else {
      port.unassigned_lid = seat.lid;
    }
    if (seat.lid == manager_lid_) port.cap_mask |= kRunsSubnetManager;
  }

  Wiring& wiring_;
  Lid manager_lid_;
  std::vector<End> seats_;
  std::size_t next_ = 0;
};

}  // namespace

Result<std::vector<std::string>> join_fabric(Topology& topology, FabricFile file,
                                             const std::optional<std::string>& node,
                                             bool takes_adapters) {
  Wiring& wiring = file.wiring;
  const std::uint32_t chosen =
      TRY(node ? named_adapter(wiring, *node).at(file.name) : default_adapter(file));
  const Adapters adapters = host_of(wiring, wiring.nodes[chosen]);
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
  Seating seating(wiring, adapters, takes_adapters);
  topology.edit_devices([&](const DeviceSpec& spec) { return seating.seated(spec); });
  if (seating.unseated > 0)
    file.notes.push_back(fmt::format(
        "{} has no cable for the last {} of the topology's InfiniBand ports, which stay down",
        file.name, seating.unseated));
  if (seating.merged > 0)
    file.notes.push_back(fmt::format(
        "{} adapters of {} show as further ports of the topology's devices, and not as nodes",
        seating.merged, file.name));
  if (seating.is_unused())
    file.notes.push_back(
        fmt::format("the topology has no InfiniBand port to cable to {}", file.name));
  topology.fabric.is_present = true;
  topology.fabric.tree.reset();
  topology.fabric.wiring = std::make_shared<Wiring>(std::move(wiring));
  return std::move(file.notes);
}

}  // namespace hcafs::hw
