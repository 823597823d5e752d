#include "hw/fabric/routes.h"

#include <algorithm>

#include "hw/base/numbers.h"

namespace hcafs::hw {

void Routes::forget() {
  islands_.clear();
  recent_.clear();
}

std::uint32_t Routes::switch_of(End end) const {
  if (wiring_.nodes[end.node].is_switch()) return end.node;
  const End peer = wiring_.port(end).peer;
  return peer && wiring_.nodes[peer.node].is_switch() ? peer.node : kNoNode;
}

template <typename Use>
void Routes::each_trunk(std::uint32_t node, LinkState least, Use use) const {
  const FabricNode& here = wiring_.nodes[node];
  for (PortNumber port = 1; port <= std::min(here.last_port(), kMaxNodePorts); ++port) {
    const FabricPort& each = here.ports[port];
    if (each.peer && each.link >= least && wiring_.nodes[each.peer.node].is_switch())
      use(port, each.peer.node);
  }
}

bool Routes::joins(End one, End other, LinkState least) {
  const std::uint32_t from = switch_of(one);
  const std::uint32_t to = switch_of(other);
  if (from == kNoNode || to == kNoNode || from == to)
    return (from == to && from != kNoNode) || one == other || wiring_.port(one).peer == other;
  std::vector<std::uint32_t>& island = islands_[least];
  island.resize(wiring_.nodes.size(), kNoNode);
  if (island[from] == kNoNode) {
    island[from] = from;
    for (std::vector<std::uint32_t> open = {from}; !open.empty();) {
      const std::uint32_t node = open.back();
      open.pop_back();
      each_trunk(node, least, [&](PortNumber, std::uint32_t next) {
        if (std::exchange(island[next], from) != from) open.push_back(next);
      });
    }
  }
  return island[from] == island[to];
}

const Routes::FirstHops& Routes::first_hops(std::uint32_t from) {
  constexpr std::size_t kKept = 6;
  for (const auto& [node, hops] : recent_) {
    if (node == from) return hops;
  }
  if (recent_.size() == kKept) recent_.pop_back();
  FirstHops& hops = recent_.emplace_front(from, FirstHops(wiring_.nodes.size())).second;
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
      if (distance[next] != distance[node] + 1) return;
      if (node == from) hops[next].set(port);
      hops[next] |= hops[node];
    });
  }
  return hops;
}

std::optional<PortNumber> Routes::exit_port(std::uint32_t at, End to, Lid lid) {
  const std::uint32_t last = switch_of(to);
  if (last == kNoNode) return std::nullopt;
  if (last == at) return to.node == at ? 0 : wiring_.port(to).peer.port;
  const std::bitset<256>& ports = first_hops(at)[last];
  if (ports.none()) return std::nullopt;
  // LIDs are spread over the equal ways.
  std::size_t passed = mix(at, lid) % ports.count();
  PortNumber port = 0;
  while (!ports[port] || passed-- > 0) ++port;
  return port;
}

std::vector<End> Routes::path(End from, End to, Lid lid) {
  std::vector<End> arrivals;
  for (std::uint32_t at = switch_of(from); at != kNoNode && at != switch_of(to);) {
    const auto port = exit_port(at, to, lid);
    if (!port) break;
    at = arrivals.emplace_back(wiring_.port({at, *port}).peer).node;
  }
  return arrivals;
}

}  // namespace hcafs::hw
