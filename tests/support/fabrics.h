#pragma once

#include <set>
#include <string>
#include <vector>

namespace hcafs::test {

// A random fabric, and what ibnetdiscover prints of it. It shares no code with the importer.
struct RandomFabric {
  struct Node {
    bool is_switch = false;
    std::uint64_t guid = 0;
    unsigned lid = 0;
    unsigned lmc = 0;
    std::string description;
  };
  struct Cable {
    std::size_t nodes[2] = {};
    unsigned ports[2] = {};
    std::string rate;
    bool is_cut = false;
  };

  // The last node runs the tool.
  RandomFabric(std::uint64_t seed, std::size_t switches, std::size_t hosts);

  // Those that live cables lead to.
  [[nodiscard]] std::set<std::size_t> reachable() const;
  [[nodiscard]] std::string text() const;

  std::vector<Node> nodes;
  std::vector<Cable> cables;
};

// The lines of such a text in an order of their own, each port's with its node's heading.
std::vector<std::string> sorted_records(const std::string& text);

}  // namespace hcafs::test
