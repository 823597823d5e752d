#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hw/host/spec.h"

namespace hcafs::hw {

// The nodes of an InfiniBand subnet, and the cables between them.

class PciFunction;

constexpr std::uint32_t kNoNode = ~0U;
// Port numbers have eight bits, and 255 stands for all of them.
constexpr PortNumber kMaxNodePorts = 254;

// One port of one node. Port 0 is a switch itself.
struct End {
  std::uint32_t node = kNoNode;
  PortNumber port = 0;

  explicit operator bool() const { return node != kNoNode; }
  auto operator<=>(const End&) const = default;
};

struct FabricPort {
  // A switch has the GUID, LID and LMC on port 0 only.
  Guid guid;
  Lid lid = 0;
  std::uint8_t lmc = 0;
  bool is_disabled = false;
  // The rest is of the cable, and the same at both ends. If one end is ours, that Port has it.
  End peer;
  Rate best;
  Rate rate;
  // How far the cable lets the link come, and how far it has come.
  LinkState cable = LinkState::kDown;
  LinkState link = LinkState::kDown;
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
  // It only holds its cables for those of our ports that have its port GUIDs.
  bool is_placeholder = false;
  // Null unless it is one of the host's own.
  std::shared_ptr<PciFunction> function;

  [[nodiscard]] bool is_switch() const { return type == NodeType::kSwitch; }
  [[nodiscard]] PortNumber last_port() const { return static_cast<PortNumber>(ports.size() - 1); }
};

struct Wiring {
  std::vector<FabricNode> nodes;

  [[nodiscard]] FabricPort& port(End end) { return nodes[end.node].ports[end.port]; }
  [[nodiscard]] const FabricPort& port(End end) const { return nodes[end.node].ports[end.port]; }
  // The port that has the GUID and the LID that `end` goes by.
  [[nodiscard]] End addressed(End end) const {
    return nodes[end.node].is_switch() ? End{end.node, 0} : end;
  }
  void connect(End one, End other, Rate rate, LinkState link = LinkState::kUp);
  // A switch of the generation that runs at `speed`, with at least that many ports.
  std::uint32_t add_switch(std::string_view name, Speed speed, Lid lid, std::uint64_t seed,
                           PortNumber ports = 0);
};

struct FatTree {
  std::uint32_t leaves = 1;
  std::uint32_t spines = 0;
  std::uint32_t hosts_per_leaf = 16;
};

// One cable joins each leaf to each spine. The ports in `ours` get placeholders, a leaf each in
// turn, as the rails of a GPU server do. The first switch has the first LID.
Wiring make_fat_tree(const FatTree& tree, const std::vector<Guid>& ours, Rate rate,
                     std::uint64_t seed, const std::function<Lid()>& next_lid);

// What a topology asks for. With neither a tree nor a wiring, there are as few switches as will do.
struct FabricSpec {
  bool is_present = true;
  std::optional<FatTree> tree;
  std::shared_ptr<const Wiring> wiring;
  // Those of a port that is not ours.
  std::function<CounterSetPtr()> counters;
};

}  // namespace hcafs::hw
