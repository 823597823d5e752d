#include "fs/control/select_far.h"

#include "hw/topology/quantities.h"

namespace hcafs::fs {

bool names_lid(std::string_view pattern) { return same_word(pattern.substr(0, 4), "lid:"); }

bool is_own_name(Context& context, const std::string& name) {
  return context.host.inventory().device(name) || context.host.inventory().netdev(name);
}

Result<hw::MadTarget> place_at_lid(Context& context, std::string_view name) {
  const hw::Lid lid = TRY(hw::parse_lid(name.substr(4)));
  auto place = context.fabric.lids().find(lid);
  if (place && context.fabric.wake(place->end)) place = context.fabric.lids().find(lid);
  if (!place) return failure(ENOENT, "no port has LID {}", lid);
  return *place;
}

Result<std::optional<FarName>> select_far_node(Context& context, const std::string& pattern) {
  const auto after = [&](std::size_t size) {
    return pattern.substr(std::min(size + 1, pattern.size()));
  };
  const std::string first = pattern.substr(0, pattern.find('/'));
  if (first.empty() || is_own_name(context, first)) return std::nullopt;
  if (names_lid(first)) {
    const hw::MadTarget place = TRY(place_at_lid(context, first));
    const std::string rest = after(first.size());
    // The outer ports of a switch of ours are the fabric's alone.
    const bool is_outer = place.end && context.fabric.node(place.end).is_switch() &&
                          !rest.empty() && rest != "0" && !rest.starts_with("ports/0/");
    if (place.own.device && !is_outer) return std::nullopt;
    return FarName{place.end.node, rest};
  }
  // A description may hold slashes itself.
  std::vector<std::uint32_t> found;
  std::size_t longest = 1;
  const std::vector<hw::FabricNode>& nodes = context.fabric.wiring().nodes;
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    const std::string_view name = trimmed(nodes[node].description);
    if (nodes[node].is_placeholder || nodes[node].sleeping_host || name.size() < longest ||
        !same_word(name, std::string_view(pattern).substr(0, name.size())) ||
        (pattern.size() > name.size() && pattern[name.size()] != '/'))
      continue;
    if (std::exchange(longest, name.size()) < name.size()) found.clear();
    found.push_back(node);
  }
  if (found.empty()) {
    // A managed switch describes itself like "MF0;leaf2:MQM9700/U1", and goes by its host name too.
    const std::string start = fmt::format("MF0;{}:", first);
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
      if (nodes[node].is_switch() &&
          same_word(nodes[node].description.substr(0, start.size()), start))
        found.push_back(node);
    }
    longest = first.size();
  }
  if (found.empty()) return std::nullopt;
  if (found.size() > 1)
    return invalid("{} nodes are described as {}: name one as lid:N", found.size(),
                   quoted_excerpt(pattern.substr(0, longest)));
  return FarName{found.front(), after(longest)};
}

Result<std::vector<hw::PortRef>> ports_of(Context& context, const FarName& name, bool needs_cable) {
  const hw::Wiring& wiring = context.fabric.wiring();
  const hw::FabricNode& node = wiring.nodes[name.node];
  std::vector<std::string> numbers;
  for (hw::PortNumber port = node.is_switch() && !needs_cable && name.rest == "0" ? 0 : 1;
       port <= node.last_port(); ++port)
    numbers.push_back(std::to_string(port));
  std::vector<hw::PortRef> ends;
  for (const std::string& number : matching(name.rest.empty() ? "*" : name.rest, numbers)) {
    const hw::PortRef end{name.node, parse_index(number).value_or(0)};
    if (wiring.port(end).peer || (!needs_cable && !name.rest.empty())) {
      ends.push_back(end);
    } else if (number == name.rest) {
      return failure(ENOTCONN, "port {} of {} has no cable", number, in_quotes(node.description));
    }
  }
  if (ends.empty())
    return failure(ENOENT, "no port matches {}: {} has 1 to {}", quoted_excerpt(name.rest),
                   in_quotes(node.description), node.last_port());
  // A host must exist before anything happens to its cable.
  for (const hw::PortRef end : ends) context.fabric.wake(wiring.port(end).peer);
  return ends;
}

Result<std::vector<hw::PortRef>> select_far_ports(Context& context, const std::string& pattern,
                                                  bool needs_cable) {
  const auto name = TRY(select_far_node(context, pattern));
  return name ? ports_of(context, *name, needs_cable) : std::vector<hw::PortRef>();
}

}  // namespace hcafs::fs
