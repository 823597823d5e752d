#include "hw/fabric/routes.h"

#include <algorithm>

#include "hw/util/numbers.h"

namespace hcafs::hw {
namespace {

// Chooses the port by which the switch `at` forwards `lid`. LIDs are spread over the equal ways.
PortNumber spread_over(const std::bitset<256>& ports, std::uint32_t at, Lid lid) {
  std::size_t passed = mix(at, lid) % ports.count();
  PortNumber port = 0;
  while (!ports[port] || passed-- > 0) ++port;
  return port;
}

}  // namespace

void Routes::forget(LinkState lower) {
  islands_.erase(islands_.upper_bound(lower), islands_.end());
  recent_.clear();
  distances_.clear();
}

std::uint32_t Routes::switch_of(PortRef end) const {
  if (wiring_.nodes[end.node].is_switch()) return end.node;
  const PortRef peer = wiring_.port(end).peer;
  return peer && wiring_.nodes[peer.node].is_switch() ? peer.node : kNoNode;
}

template <typename Use>
void Routes::each_trunk(std::uint32_t node, LinkState least, Use use) const {
  const FabricNode& here = wiring_.nodes[node];
  for (PortNumber port = 1; port <= std::min(here.last_port(), kMaxNodePorts); ++port) {
    const FabricPort& each = here.ports[port];
    if (each.peer && each.present_link() >= least && wiring_.nodes[each.peer.node].is_switch())
      use(port, each.peer.node);
  }
}

bool Routes::joins(PortRef one, PortRef other, LinkState least) {
  const std::uint32_t from = switch_of(one);
  const std::uint32_t to = switch_of(other);
  if (from == kNoNode || to == kNoNode || from == to)
    return (from == to && from != kNoNode) || one == other || wiring_.port(one).peer == other;
  return island_of(from, least) == island_of(to, least);
}

std::uint32_t Routes::island_of(std::uint32_t node, LinkState least) {
  std::vector<std::uint32_t>& island = islands_[least];
  island.resize(wiring_.nodes.size(), kNoNode);
  if (island[node] != kNoNode) return island[node];
  island[node] = node;
  std::vector<std::uint32_t> members = {node};
  for (std::size_t at = 0; at < members.size(); ++at) {
    each_trunk(members[at], least, [&](PortNumber, std::uint32_t next) {
      if (std::exchange(island[next], node) != node) members.push_back(next);
    });
  }
  const std::uint32_t lowest = *std::min_element(members.begin(), members.end());
  for (const std::uint32_t member : members) island[member] = lowest;
  return lowest;
}

template <typename Use>
std::vector<std::uint32_t> Routes::search(std::uint32_t from, Use use) const {
  std::vector<std::uint32_t> distance(wiring_.nodes.size(), kNoNode);
  distance[from] = 0;
  std::vector<std::uint32_t> queue = {from};
  for (std::size_t at = 0; at < queue.size(); ++at) {
    const std::uint32_t node = queue[at];
    each_trunk(node, LinkState::kUp, [&](PortNumber port, std::uint32_t next) {
      if (distance[next] == kNoNode) {
        distance[next] = distance[node] + 1;
        queue.push_back(next);
      }
      if (distance[next] == distance[node] + 1) use(node, port, next);
    });
  }
  return distance;
}

const Routes::FirstHops& Routes::first_hops(std::uint32_t from) {
  constexpr std::size_t kKept = 6;
  for (const auto& [node, hops] : recent_) {
    if (node == from) return hops;
  }
  if (recent_.size() == kKept) recent_.pop_back();
  FirstHops& hops = recent_.emplace_front(from, FirstHops(wiring_.nodes.size())).second;
  search(from, [&](std::uint32_t node, PortNumber port, std::uint32_t next) {
    if (node == from) hops[next].set(port);
    hops[next] |= hops[node];
  });
  return hops;
}

std::optional<PortNumber> Routes::exit_port(std::uint32_t at, PortRef to, Lid lid) {
  const std::uint32_t last = switch_of(to);
  if (last == kNoNode) return std::nullopt;
  if (last == at) return to.node == at ? 0 : wiring_.port(to).peer.port;
  const std::bitset<256>& ports = first_hops(at)[last];
  if (ports.none()) return std::nullopt;
  return spread_over(ports, at, lid);
}

// A link has the same state at both ends, so the ports that lead one hop nearer to the last switch
// are the ports that exit_port chooses from.
std::vector<PortRef> Routes::path(PortRef from, PortRef to, Lid lid) {
  std::uint32_t at = switch_of(from);
  const std::uint32_t last = switch_of(to);
  if (at == kNoNode || last == kNoNode || at == last) return {};
  if (distances_.empty() || distances_[last] != 0)
    distances_ = search(last, [](std::uint32_t, PortNumber, std::uint32_t) {});
  std::vector<PortRef> arrivals;
  while (at != last && distances_[at] != kNoNode) {
    std::bitset<256> nearer;
    each_trunk(at, LinkState::kUp, [&](PortNumber port, std::uint32_t next) {
      nearer[port] = distances_[next] < distances_[at];
    });
    if (nearer.none()) break;
    at = arrivals.emplace_back(wiring_.port({at, spread_over(nearer, at, lid)}).peer).node;
  }
  return arrivals;
}

}  // namespace hcafs::hw
