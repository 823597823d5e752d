#include "hw/fabric/wiring.h"

#include <algorithm>

#include "hw/util/numbers.h"

namespace hcafs::hw {
namespace {

struct Generation {
  Speed fastest;
  std::string_view switch_model;
  std::uint16_t switch_device;
  PortNumber switch_ports;
  std::uint16_t adapter_device;
};

constexpr Generation kGenerations[] = {{Speed::kFdr, "SX6036", 0xc738, 36, 0x1013},
                                       {Speed::kEdr, "MSB7800", 0xcf08, 36, 0x1017},
                                       {Speed::kHdr, "MQM8700", 0xd2f0, 40, 0x101b},
                                       {Speed::kNdr, "MQM9700", 0xd2f2, 64, 0x1021},
                                       {Speed::kXdr, "Q3400_RA", 0xd2f4, 144, 0x1023}};

const Generation& generation_for(Speed speed) {
  return *std::find_if(std::begin(kGenerations), std::end(kGenerations),
                       [&](const Generation& each) { return speed <= each.fastest; });
}

// From blocks of the vendor's that no model has.
Guid made_guid(std::uint64_t oui, std::uint64_t seed, std::size_t index) {
  return {oui << 40 | 0x0300ULL << 24 | ((mix(seed, "fabric") + index) << 6 & 0xffffff)};
}

}  // namespace

void Wiring::connect(PortRef one, PortRef other, Rate rate, LinkState link) {
  for (const auto& [end, peer] : {std::pair(one, other), std::pair(other, one)}) {
    FabricPort& each = port(end);
    each.peer = peer;
    each.rate = rate;
    each.link = link;
  }
}

std::uint32_t Wiring::add_switch(std::string_view name, Speed speed, Lid lid, std::uint64_t seed,
                                 PortNumber ports) {
  const Generation& generation = generation_for(speed);
  const Guid guid = made_guid(0xfc6a1c, seed, nodes.size() - aggregation_nodes);
  const Rate rate{4, generation.fastest};
  nodes.push_back({.type = NodeType::kSwitch,
                   .guid = guid,
                   .sys_image_guid = guid,
                   .device = generation.switch_device,
                   .description = fmt::format("MF0;{}:{}/U1", name, generation.switch_model),
                   .ports = std::vector(std::max(ports, generation.switch_ports) + 1,
                                        FabricPort{.rate = rate})});
  nodes.back().ports[0].guid = guid;
  nodes.back().ports[0].lid = lid;
  return static_cast<std::uint32_t>(nodes.size() - 1);
}

PortRef Wiring::add_aggregation_node(std::uint32_t switch_node) {
  constexpr std::uint16_t kAggregationDevice = 0xcf09;
  FabricNode& owner = nodes[switch_node];
  if (owner.device != generation_for(Speed::kNdr).switch_device ||
      owner.last_port() >= kMaxNodePorts)
    return {};
  owner.ports.emplace_back();
  const PortRef inner{switch_node, owner.last_port()};
  const PortRef end{static_cast<std::uint32_t>(nodes.size()), 1};
  const Guid guid{owner.guid.value + 8};
  nodes.push_back({.guid = guid,
                   .sys_image_guid = owner.sys_image_guid,
                   .device = kAggregationDevice,
                   .description = std::string(kAggregationNode),
                   .ports = {{}, {.guid = guid}},
                   .subnet = owner.subnet});
  ++aggregation_nodes;
  connect(inner, end, {4, Speed::kNdr});
  return end;
}

Wiring make_fat_tree(const FatTree& tree, const std::vector<Guid>& local, Rate rate,
                     std::uint64_t seed, const std::function<Lid()>& next_lid) {
  Wiring wiring;
  for (std::uint32_t spine = 1; spine <= tree.spines; ++spine)
    wiring.add_switch(fmt::format("spine{}", spine), rate.speed, next_lid(), seed, tree.leaves);
  for (std::uint32_t leaf = 1; leaf <= tree.leaves; ++leaf) {
    const std::uint32_t node =
        wiring.add_switch(fmt::format("leaf{}", leaf), rate.speed, next_lid(), seed,
                          tree.hosts_per_leaf + tree.spines);
    const PortNumber first_uplink = wiring.nodes[node].last_port() - tree.spines + 1;
    for (std::uint32_t spine = 0; spine < tree.spines; ++spine)
      wiring.connect({node, first_uplink + spine}, {spine, leaf}, {4, rate.speed});
  }
  for (std::uint32_t place = 0; place < tree.leaves * tree.hosts_per_leaf; ++place) {
    const auto node = static_cast<std::uint32_t>(wiring.nodes.size());
    const bool is_placeholder = place < local.size();
    const Guid guid = is_placeholder ? local[place] : made_guid(0x946dae, seed, node);
    wiring.nodes.push_back(
        {.guid = guid,
         .sys_image_guid = guid,
         .device = generation_for(rate.speed).adapter_device,
         .description =
             is_placeholder ? "" : fmt::format("node{:03} mlx5_0", place - local.size() + 1),
         .ports = {{}, {.guid = guid, .lid = is_placeholder ? Lid{0} : next_lid()}},
         .is_placeholder = is_placeholder});
    wiring.connect({node, 1}, {tree.spines + place % tree.leaves, 1 + place / tree.leaves}, rate);
  }
  return wiring;
}

}  // namespace hcafs::hw
