#include "tests/support/fabrics.h"

#include <algorithm>
#include <random>

#include "hw/util/text.h"

namespace hcafs::test {
namespace {

constexpr unsigned kSwitchPorts = 36;

std::string id_of(const RandomFabric::Node& node) {
  return fmt::format("\"{}-{:016x}\"", node.is_switch ? 'S' : 'H', node.guid);
}

std::string port_line(const RandomFabric::Node& node, const RandomFabric::Node& peer, unsigned port,
                      unsigned peer_port, const std::string& rate) {
  const auto guid = [](const RandomFabric::Node& of) {
    return of.is_switch ? "" : fmt::format("({:x}) ", of.guid);
  };
  return fmt::format("[{}]{}\t{}[{}]{}\t\t# {}\"{}\" lid {} {}\n", port, guid(node), id_of(peer),
                     peer_port, guid(peer),
                     node.is_switch ? "" : fmt::format("lid {} lmc {} ", node.lid, node.lmc),
                     peer.description, peer.lid, rate);
}

}  // namespace

RandomFabric::RandomFabric(std::uint64_t seed, std::size_t switches, std::size_t hosts) {
  constexpr const char* kRates[] = {"4xQDR", "4xFDR10", "4xFDR",  "1xEDR", "2xHDR",
                                    "4xHDR", "4xNDR",   "12xDDR", "8xSDR"};
  std::mt19937_64 random(seed);
  std::vector<unsigned> used(switches + hosts);
  const auto join = [&](std::size_t one, std::size_t other) {
    const unsigned first = ++used[one];
    cables.push_back({{one, other}, {first, ++used[other]}, kRates[random() % std::size(kRates)]});
  };
  for (std::size_t at = 0; at < switches + hosts; ++at) {
    const bool is_switch = at < switches;
    nodes.push_back(
        {is_switch, 0x0002c90300000000 + (random() % 0xffff << 8) + at,
         static_cast<unsigned>(8 * at + 2 + 2 * (random() % 3)),
         is_switch ? 0 : static_cast<unsigned>(random() % 2),
         is_switch ? fmt::format("MF0;sw\"{}\":MQM8700/U1", at) : fmt::format("host{} HCA-1", at)});
    if (at > 0) join(at, random() % std::min(at, switches));
  }
  // Loops and parallel cables, some from a switch to itself.
  for (std::size_t more = 0; more < switches; ++more) {
    const std::size_t one = random() % switches;
    join(one, random() % switches);
  }
}

std::set<std::size_t> RandomFabric::reachable() const {
  std::set<std::size_t> found = {nodes.size() - 1};
  for (std::size_t round = 0; round < nodes.size(); ++round) {
    for (const Cable& cable : cables) {
      if (!cable.is_cut && (found.contains(cable.nodes[0]) || found.contains(cable.nodes[1])))
        found.insert({cable.nodes[0], cable.nodes[1]});
    }
  }
  return found;
}

std::string RandomFabric::text() const {
  std::string text =
      fmt::format("#\n# Initiated from node {0:016x} port {0:016x}\n", nodes.back().guid);
  for (const std::size_t at : reachable()) {
    const Node& node = nodes[at];
    text += fmt::format("\nvendid=0x2c9\ndevid={}\nsysimgguid={:#x}\n",
                        node.is_switch ? "0xd2f0" : "0x101b", node.guid);
    text += node.is_switch ? fmt::format(
                                 "switchguid={0:#x}({0:x})\nSwitch\t{1} {2}\t\t# \"{3}\" base port "
                                 "0 lid {4} lmc 0\n",
                                 node.guid, kSwitchPorts, id_of(node), node.description, node.lid)
                           : fmt::format("caguid={:#x}\nCa\t1 {}\t\t# \"{}\"\n", node.guid,
                                         id_of(node), node.description);
    for (const Cable& cable : cables) {
      for (const int end : {0, 1}) {
        if (!cable.is_cut && cable.nodes[end] == at)
          text += port_line(node, nodes[cable.nodes[1 - end]], cable.ports[end],
                            cable.ports[1 - end], cable.rate);
      }
    }
  }
  return text;
}

std::vector<std::string> sorted_records(const std::string& text) {
  std::vector<std::string> records;
  std::string heading;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("vendid")) heading.clear();
    if (line.starts_with('[')) {
      records.push_back(heading + line);
    } else if (!line.starts_with('#')) {
      heading += line + ' ';
    }
  }
  std::sort(records.begin(), records.end());
  return records;
}

}  // namespace hcafs::test
