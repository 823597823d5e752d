#pragma once

#include <bitset>
#include <list>
#include <map>

#include "hw/fabric/wiring.h"

namespace hcafs::hw {

// The ways between switches, computed when asked for. They are the shortest over live cables.
class Routes {
 public:
  explicit Routes(const Wiring& wiring) : wiring_(wiring) {}

  // Call it when a switch, or a link between two, has changed.
  // If only a link has changed, `lower` is the lower of its old and its new state.
  void forget(LinkState lower = LinkState::kDown);

  // The switch that `end` is a port of, or is cabled to; else kNoNode.
  [[nodiscard]] std::uint32_t switch_of(PortRef end) const;
  // The lowest of the switches that links in at least that state join to the switch `node`.
  std::uint32_t island_of(std::uint32_t node, LinkState least);
  // Whether links that are at least in that state lead from the one's switch to the other's.
  bool joins(PortRef one, PortRef other, LinkState least);
  // What the forwarding table of the switch `at` has for `lid`, which `to` answers to.
  std::optional<PortNumber> exit_port(std::uint32_t at, PortRef to, Lid lid);
  // The ports that such a packet arrives at, one for each switch after the first. It takes one
  // search of the fabric, however long the path is.
  std::vector<PortRef> path(PortRef from, PortRef to, Lid lid);

 private:
  // For each other switch, the ports that begin a shortest way to it.
  using FirstHops = std::vector<std::bitset<256>>;

  // Calls `use(port, next switch)` for each of those links.
  template <typename Use>
  void each_trunk(std::uint32_t node, LinkState least, Use use) const;
  // Returns each node's distance from the switch `from` in hops, or kNoNode if no way leads there.
  // Calls `use(switch, port, next switch)` for each link of a shortest way, nearest first.
  template <typename Use>
  std::vector<std::uint32_t> search(std::uint32_t from, Use use) const;
  const FirstHops& first_hops(std::uint32_t from);

  const Wiring& wiring_;
  // For each switch, the result of `island_of`, or kNoNode if that is not known yet.
  std::map<LinkState, std::vector<std::uint32_t>> islands_;
  // Of the few switches that were asked last.
  std::list<std::pair<std::uint32_t, FirstHops>> recent_;
  // Each node's distance from the switch where the last path ended.
  std::vector<std::uint32_t> distances_;
};

}  // namespace hcafs::hw
