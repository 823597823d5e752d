#include "fs/root/fabric_report.h"

#include <map>
#include <nlohmann/json.hpp>

#include "fs/root/troubles.h"
#include "hw/util/json_text.h"

namespace hcafs::fs {
namespace {

using Json = nlohmann::ordered_json;

Json node_report(std::string_view kind, const std::string& name) {
  return {{"kind", kind}, {"name", name}, {"troubles", Json::array()}};
}

Json remote_node_report(const hw::Fabric& fabric, hw::PortRef end) {
  const hw::FabricNode& node = fabric.node(end);
  const std::string name = node.description.empty() ? to_string(node.guid) : node.description;
  if (node.is_switch()) return node_report("switch", name);
  if (name.ends_with("Aggregation Node")) return node_report("aggregation node", name);
  const hw::Described described(node);
  return node_report("host", described.host.empty() ? name : described.host);
}

// Leaves out the state of each link that the report has as a cable.
Json host_troubles(const hw::Host& host, const hw::Fabric& fabric) {
  Json all = Json::array();
  for (const hw::AdapterPtr& adapter : host.adapters()) {
    for (const Trouble& trouble : troubles_of(*adapter))
      all.push_back(trouble.subject + ": " + trouble.text);
    const bool is_cabled = fabric.cabling().node_of(*adapter) != hw::kNoNode;
    for (const auto& port : adapter->ports()) {
      if (port->leader() != nullptr ||
          (is_cabled && port->spec().link_layer == hw::LinkLayer::kInfiniBand))
        continue;
      if (const std::string trouble = link_trouble(*port); !trouble.empty())
        all.push_back(port->label() + ": its link " + trouble);
    }
  }
  return all;
}

std::string port_name(const hw::Fabric& fabric, hw::PortRef end) {
  const hw::FabricNode& node = fabric.node(end);
  const std::string adapter = node.adapter       ? node.adapter->label()
                              : node.is_switch() ? ""
                                                 : hw::Described(node).adapter;
  return fmt::format("{}{}", adapter.empty() ? "port " : adapter + '/', end.port);
}

Json cable_report(const hw::Fabric& fabric, hw::PortRef end, std::size_t from, std::size_t to) {
  const hw::FabricPort& port = fabric.wiring().port(end);
  // A placeholder has a cable while the adapter that belongs there is missing.
  const bool is_loose = fabric.node(end).is_placeholder || fabric.node(port.peer).is_placeholder;
  const std::string trouble = is_loose ? "has no adapter" : cable_trouble(fabric, end);
  const bool is_dead = is_loose || port.present_link() != hw::LinkState::kUp;
  return {{"nodes", {from, to}},
          {"ports", {port_name(fabric, end), port_name(fabric, port.peer)}},
          {"state", is_dead           ? "dead"
                    : trouble.empty() ? "good"
                                      : "slow"},
          {"trouble", trouble}};
}

}  // namespace

std::string fabric_report(const hw::Fabric& fabric, const hw::Cluster* cluster) {
  const std::vector<hw::FabricNode>& wired = fabric.wiring().nodes;
  // The simulated hosts come first, so that a host's index is also its place in `nodes`.
  Json nodes = Json::array();
  std::map<std::uint32_t, std::size_t> places;
  if (cluster == nullptr) {
    nodes.push_back(node_report("host", "this host"));
  } else {
    for (const hw::ClusterMember& member : cluster->members()) {
      for (const std::uint32_t node : member.nodes) places[node] = nodes.size();
      nodes.push_back(node_report("host", member.name));
    }
  }
  for (const hw::Host* host : fabric.hosts())
    nodes.at(host->spec().index)["troubles"] = host_troubles(*host, fabric);
  for (std::uint32_t node = 0; node < wired.size(); ++node) {
    if (wired[node].adapter) {
      places[node] = wired[node].adapter->host().spec().index;
    } else if (!wired[node].is_placeholder && places.emplace(node, nodes.size()).second) {
      nodes.push_back(remote_node_report(fabric, {node}));
    }
  }
  Json cables = Json::array();
  for (const auto& [node, place] : places) {
    for (hw::PortRef end{node, 1}; node < wired.size() && end.port < wired[node].ports.size();
         ++end.port) {
      const hw::PortRef peer = fabric.wiring().port(end).peer;
      if (end < peer && places.contains(peer.node))
        cables.push_back(cable_report(fabric, end, place, places.at(peer.node)));
    }
  }
  Json troubles = Json::array();
  for (const Trouble& trouble : manager_troubles(fabric.world()))
    troubles.push_back(trouble.subject + ": " + trouble.text);
  return json_text(Json{{"nodes", std::move(nodes)},
                        {"cables", std::move(cables)},
                        {"troubles", std::move(troubles)}}) +
         '\n';
}

}  // namespace hcafs::fs
