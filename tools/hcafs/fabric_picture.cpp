#include "tools/hcafs/fabric_picture.h"

#include <array>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "tools/hcafs/one_line.h"

namespace hcafs::tools {
namespace {

using Json = nlohmann::ordered_json;
using Lines = std::vector<std::string>;

constexpr std::size_t kMostTroubleLines = 4;
constexpr std::size_t kUnreached = ~std::size_t{0};

struct Cable {
  std::array<std::size_t, 2> nodes;
  std::array<std::string, 2> ports;
  std::string state;
  std::string trouble;
};

struct Node {
  std::string kind;
  std::string name;
  Lines troubles;
  // Each cable adds the node at its far end, and its trouble.
  std::vector<std::pair<std::size_t, std::string>> neighbours;
  // The first of the nodes that share a box with this node.
  std::size_t box = 0;
  // The number of cables between this node and the nearest host.
  std::size_t level = kUnreached;
  bool has_dead_cable = false;
  bool has_slow_cable = false;
};

// Graphviz expands backslash sequences and HTML entities even inside quotes.
std::string label_of(const Lines& lines) {
  Lines escaped;
  for (const std::string& line : lines) {
    std::string& text = escaped.emplace_back(on_one_line(line));
    boost::replace_all(text, "\\", "\\\\");
    boost::replace_all(text, "\"", "\\\"");
    boost::replace_all(text, "&", "&amp;");
  }
  return fmt::format("label=\"{}\"", join(escaped, "\\n"));
}

// A managed switch describes itself like "MF0;leaf2:MQM9700/U1". Commands call it leaf2.
std::string short_name(const std::string& name) {
  constexpr std::string_view kPrefix = "MF0;";
  const std::size_t colon = name.find(':');
  if (!name.starts_with(kPrefix) || colon == std::string::npos || colon == kPrefix.size())
    return name;
  return name.substr(kPrefix.size(), colon - kPrefix.size());
}

class Picture {
 public:
  explicit Picture(const Json& report) : troubles_(report.at("troubles").get<Lines>()) {
    for (const Json& node : report.at("nodes")) {
      nodes_.push_back({.kind = node.at("kind"),
                        .name = short_name(node.at("name").get<std::string>()),
                        .troubles = node.at("troubles"),
                        .box = nodes_.size()});
    }
    for (const Json& cable : report.at("cables"))
      add({cable.at("nodes"), cable.at("ports"), cable.at("state"), cable.at("trouble")});
    find_levels();
    group("host");
    group("switch");
  }

  [[nodiscard]] std::string source() const {
    std::string text = R"(graph fabric {
  graph [rankdir=LR, ranksep=0.5, nodesep=0.3, fontname=Helvetica, fontcolor="#c62828", labelloc=t];
  node [shape=box, style=filled, fontname=Helvetica, fontsize=12, color="#607080"];
  edge [fontname=Helvetica, fontsize=11, color="#a8b0b8", fontcolor="#607080"];
)";
    if (!troubles_.empty()) text += fmt::format("  {};\n", label_of(troubles_));
    return text + boxes() + edges() + "}\n";
  }

 private:
  // An aggregation node is a part of its switch, and is drawn only if its link has trouble.
  [[nodiscard]] bool is_inside_switch(std::size_t node) const {
    return nodes_.at(node).kind == "aggregation node";
  }

  void add(Cable cable) {
    const auto [one, other] = cable.nodes;
    if (cable.trouble.empty() && (is_inside_switch(one) || is_inside_switch(other))) return;
    for (const auto& [near, far] : {std::pair(one, other), std::pair(other, one)}) {
      Node& node = nodes_.at(near);
      node.neighbours.emplace_back(far, cable.trouble);
      node.has_dead_cable = node.has_dead_cable || cable.state == "dead";
      node.has_slow_cable = node.has_slow_cable || cable.state == "slow";
    }
    cables_.push_back(std::move(cable));
  }

  void find_levels() {
    std::deque<std::size_t> queue;
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      if (nodes_[at].kind == "switch") continue;
      nodes_[at].level = 0;
      queue.push_back(at);
    }
    for (; !queue.empty(); queue.pop_front()) {
      const Node& node = nodes_[queue.front()];
      for (const auto& [far, trouble] : node.neighbours) {
        if (nodes_[far].level != kUnreached) continue;
        nodes_[far].level = node.level + 1;
        queue.push_back(far);
      }
    }
  }

  void group(const std::string& kind) {
    using Surroundings = std::set<std::pair<std::size_t, std::string>>;
    std::map<std::pair<Surroundings, Lines>, std::size_t> firsts;
    // The boxes change only at the end, so that all nodes are compared on the same terms.
    std::vector<Node> grouped = nodes_;
    for (Node& node : grouped) {
      if (node.kind != kind) continue;
      Surroundings around;
      for (const auto& [far, trouble] : node.neighbours) around.emplace(nodes_[far].box, trouble);
      node.box = firsts.try_emplace({std::move(around), node.troubles}, node.box).first->second;
    }
    nodes_ = std::move(grouped);
  }

  static Lines names_of(const std::vector<const Node*>& members) {
    const Node& first = *members.front();
    if (members.size() == 1) return {first.name};
    return {fmt::format("{} {}", members.size(), first.kind == "switch" ? "switches" : "hosts"),
            first.name + (members.size() == 2 ? ", " : " ... ") + members.back()->name};
  }

  static std::string_view colours_of(const Node& node) {
    if (node.kind == "switch") return R"(fillcolor="#dce8f5")";
    if (node.has_dead_cable || !node.troubles.empty())
      return R"(fillcolor="#ffd9d6", color="#c62828", penwidth=2)";
    if (node.has_slow_cable) return R"(fillcolor="#ffe9c2", color="#b45f00", penwidth=2)";
    return R"(fillcolor="#e3f2e1")";
  }

  [[nodiscard]] std::string boxes() const {
    std::map<std::size_t, std::vector<const Node*>> members;
    for (const Node& node : nodes_) members[node.box].push_back(&node);
    std::string text;
    for (const auto& [box, all] : members) {
      const Node& node = nodes_[box];
      if (is_inside_switch(box) && node.neighbours.empty()) continue;
      Lines troubles = node.troubles;
      if (troubles.size() > kMostTroubleLines) {
        troubles[kMostTroubleLines - 1] =
            fmt::format("and {} more troubles", troubles.size() - kMostTroubleLines + 1);
        troubles.resize(kMostTroubleLines);
      }
      Lines lines = names_of(all);
      lines.insert(lines.end(), troubles.begin(), troubles.end());
      text += fmt::format("  n{} [{}, {}{}];\n", box, label_of(lines), colours_of(node),
                          all.size() > 1 ? ", shape=box3d" : "");
    }
    return text;
  }

  [[nodiscard]] std::string look_of(const Cable& cable, std::size_t count) const {
    const std::string cables = fmt::format("{} cables", count);
    if (cable.trouble.empty()) return count == 1 ? "" : label_of({cables});
    const auto end = [&](std::size_t side) {
      return nodes_[cable.nodes.at(side)].name + ' ' + cable.ports.at(side);
    };
    const Lines lines = count == 1 ? Lines{end(0) + " to " + end(1), cable.trouble}
                                   : Lines{cables, "each " + cable.trouble};
    const bool is_dead = cable.state == "dead";
    return fmt::format(R"({0}, color="{1}", fontcolor="{1}", penwidth=2.5, style={2})",
                       label_of(lines), is_dead ? "#c62828" : "#b45f00",
                       is_dead ? "dashed" : "solid");
  }

  // The cables between two boxes share one line, unless their troubles differ. Each line starts at
  // the higher level, which puts the spines on the left and the hosts on the right.
  [[nodiscard]] std::string edges() const {
    std::map<std::tuple<std::size_t, std::size_t, std::string>, std::vector<const Cable*>> bundles;
    for (const Cable& cable : cables_) {
      std::size_t from = nodes_[cable.nodes[0]].box;
      std::size_t to = nodes_[cable.nodes[1]].box;
      if (std::pair(nodes_[from].level, to) < std::pair(nodes_[to].level, from))
        std::swap(from, to);
      bundles[{from, to, cable.trouble}].push_back(&cable);
    }
    std::string text;
    for (const auto& [ends, cables] : bundles) {
      text += fmt::format("  n{} -- n{} [{}];\n", std::get<0>(ends), std::get<1>(ends),
                          look_of(*cables.front(), cables.size()));
    }
    return text;
  }

  Lines troubles_;
  std::vector<Node> nodes_;
  std::vector<Cable> cables_;
};

}  // namespace

std::string fabric_picture(const Json& report) { return Picture(report).source(); }

}  // namespace hcafs::tools
