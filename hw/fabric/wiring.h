#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hw/host/cable.h"
#include "hw/host/pointers.h"
#include "hw/host/spec.h"

namespace hcafs::hw {

// The nodes of an InfiniBand subnet, and the cables between them.

constexpr std::uint32_t kNoNode = ~0U;
// Port numbers have eight bits, and 255 stands for all of them.
constexpr PortNumber kMaxNodePorts = 254;

// The description of the adapter inside a switch that does SHARP's reductions.
constexpr std::string_view kAggregationNode = "Mellanox Technologies Aggregation Node";

// One port of one node. Port 0 is a switch itself.
struct PortRef {
  std::uint32_t node = kNoNode;
  PortNumber port = 0;

  explicit operator bool() const { return node != kNoNode; }
  auto operator<=>(const PortRef&) const = default;
};

struct FabricPort {
  // A switch has the GUID, LID and LMC on port 0 only.
  Guid guid;
  Lid lid = 0;
  std::uint8_t lmc = 0;
  PortRef peer;
  // The rate and the state of the link when it was cabled.
  Rate rate;
  LinkState link = LinkState::kDown;
  // What a remote port shows while it has no link.
  Rate idle_rate;
  // The port as an end of its Cable, which then has the present rate and state. It is null for a
  // remote port to which nothing has happened, so that a large fabric stays cheap.
  CableEnd* live = nullptr;

  [[nodiscard]] LinkState present_link() const {
    return live != nullptr ? live->cable().link() : link;
  }
  [[nodiscard]] Rate present_rate() const { return live != nullptr ? live->cable().rate() : rate; }
};

struct FabricNode {
  NodeType type = NodeType::kCa;
  Guid guid;
  Guid sys_image_guid;
  std::uint32_t vendor = 0x0002c9;
  std::uint16_t device = 0;
  bool has_enhanced_port0 = true;
  std::string description;
  // By number.
  std::vector<FabricPort> ports;
  // A placeholder only keeps its cables for the hosts' ports that have its port GUIDs.
  bool is_placeholder = false;
  // The name of its subnet. The ports of a host's adapter each have their own.
  std::string subnet;
  // If this is set, the node only stands in for that host, which is built before anything looks at
  // the node.
  std::optional<std::uint32_t> sleeping_host;
  // Null for a remote node, which is one that belongs to no simulated host.
  AdapterPtr adapter;

  [[nodiscard]] bool is_switch() const { return type == NodeType::kSwitch; }
  [[nodiscard]] PortNumber last_port() const { return static_cast<PortNumber>(ports.size() - 1); }
};

struct Wiring {
  std::vector<FabricNode> nodes;
  // How many of the nodes `add_aggregation_node` has made.
  std::size_t aggregation_nodes = 0;

  [[nodiscard]] FabricPort& port(PortRef end) { return nodes[end.node].ports[end.port]; }
  [[nodiscard]] const FabricPort& port(PortRef end) const {
    return nodes[end.node].ports[end.port];
  }
  // The port that has the GUID and the LID that `end` goes by.
  [[nodiscard]] PortRef addressed(PortRef end) const {
    return nodes[end.node].is_switch() ? PortRef{end.node, 0} : end;
  }
  void connect(PortRef one, PortRef other, Rate rate, LinkState link = LinkState::kUp);
  // A switch of the generation that runs at `speed`, with at least that many ports.
  std::uint32_t add_switch(std::string_view name, Speed speed, Lid lid, std::uint64_t seed,
                           PortNumber ports = 0);
  // Gives a switch that `add_switch` has made its SHARP aggregation node, on one further port, if
  // its model has one. Returns the node's port, which has no LID yet, or else no port.
  PortRef add_aggregation_node(std::uint32_t switch_node);
};

struct FatTree {
  std::uint32_t leaves = 1;
  std::uint32_t spines = 0;
  std::uint32_t hosts_per_leaf = 16;
};

// One cable joins each leaf to each spine. The ports in `local` get placeholders, a leaf each in
// turn, as the rails of a GPU server do. The first switch has the first LID.
Wiring make_fat_tree(const FatTree& tree, const std::vector<Guid>& local, Rate rate,
                     std::uint64_t seed, const std::function<Lid()>& next_lid);

// What a topology asks for. With neither a tree nor a wiring, the fabric has only as many switches
// as the hosts need.
struct FabricSpec {
  bool is_present = true;
  std::optional<FatTree> tree;
  std::shared_ptr<const Wiring> wiring;
  // Whether hcafs has made the wiring, whose switches then get their aggregation nodes.
  bool is_generated = false;
  // The LID of each subnet's manager, where the wiring decides that.
  std::map<std::string, Lid> managers;
  // The counters of a remote port.
  std::function<CounterSetPtr()> counters;
};

}  // namespace hcafs::hw
